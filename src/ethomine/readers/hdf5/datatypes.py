"""Extend pyfive with the HDF5 datatypes that pose trackers write.

pyfive 1.3 cannot parse arrays and version 2 compounds (pandas tables), bit fields (PyTables
booleans), or a compound member that follows an enumeration (SLEAP points). The layouts are those of
the HDF5 File Format Specification, section IV.A.2.d. This is the only module that depends on
pyfive's internals.
"""

import struct
from functools import cache
from typing import Any

import numpy as np

_BIT_FIELD, _COMPOUND, _ENUMERATION, _ARRAY = 4, 6, 8, 10
_VERSION_1_MEMBER_PADDING = 28


@cache
def load_pyfive() -> Any:
    """Import pyfive, with its parser of datatype messages extended."""
    import pyfive
    from pyfive import dataobjects, datatype_msg, p5t

    class ExtendedDatatypeMessage(datatype_msg.DatatypeMessage):
        buf: bytes
        offset: int

        def determine_dtype(self) -> Any:
            first_byte, member_count, size = struct.unpack_from("<BHxI", self.buf, self.offset)
            version, type_class = divmod(first_byte, 16)
            if type_class not in (_BIT_FIELD, _COMPOUND, _ENUMERATION, _ARRAY):
                return super().determine_dtype()
            self.offset += 8
            if type_class == _BIT_FIELD:
                self.offset += 4
                return p5t.P5IntegerType(f"<u{size}")
            if type_class == _ARRAY:
                return self.parse_array(version)
            if type_class == _ENUMERATION:
                base_type = self.determine_dtype()
                for _ in range(member_count):
                    self.parse_name(version)
                self.offset += member_count * size
                return base_type
            members = [self.parse_member(version, size) for _ in range(member_count)]
            return p5t.P5CompoundType(members, size)

        def parse_integer(self, byte_count: int) -> int:
            self.offset += byte_count
            return int.from_bytes(self.buf[self.offset - byte_count : self.offset], "little")

        def parse_name(self, version: int) -> str:
            name = self.buf[self.offset : self.buf.index(b"\0", self.offset)]
            self.offset += len(name) + 1 if version >= 3 else (len(name) // 8 + 1) * 8
            return name.decode()

        def parse_member(self, version: int, compound_size: int) -> Any:
            name = self.parse_name(version)
            offset = self.parse_integer((compound_size.bit_length() + 7) // 8 if version > 2 else 4)
            self.offset += _VERSION_1_MEMBER_PADDING if version == 1 else 0
            return p5t.P5CompoundField(name, offset, self.determine_dtype())

        def parse_array(self, version: int) -> Any:
            rank = self.parse_integer(1)
            self.offset += 3 if version < 3 else 0
            shape = tuple(self.parse_integer(4) for _ in range(rank))
            self.offset += 4 * rank if version < 3 else 0
            return p5t.P5Type(np.dtype((self.determine_dtype().dtype, shape)))

    vars(dataobjects)["DatatypeMessage"] = ExtendedDatatypeMessage
    return pyfive
