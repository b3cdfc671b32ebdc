"""Decode a binary stream to blocks of whole UTF-8 lines."""

import codecs
import io
from collections.abc import Iterator
from itertools import islice
from typing import IO

MAX_LINE_LENGTH = 256 * 1024 * 1024
_CHUNK_LENGTH = 96 * 1024  # Chunks that fit the processor's cache decode faster than whole blocks.
_NON_ASCII = bytes(range(128, 256))
_NOT_TEXT = (
    "is not text in {}. If it is text, set `encoding` (such as shift_jis); "
    "if it is another format, save it as CSV."
)


class TextDecodingError(Exception):
    """The bytes cannot be decoded to lines of text."""


def _detect_encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table is not prose, so only the validity of the bytes is tested.
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(
        sample, steps=1, chunk_size=1, cp_isolation=encodings, preemptive_behaviour=False
    )
    if (match := matches.best()) is None:
        raise TextDecodingError(_NOT_TEXT.format("UTF-8, UTF-16 or Windows-1252"))
    return match.encoding


def decode_lines(file: IO[bytes], head: bytes, size: int, encoding: str | None) -> Iterator[bytes]:
    r"""Yield blocks of about `size` characters as UTF-8 lines that each end in ``\n``.

    Without an `encoding`, it is detected from `head`, the first bytes of `file`. If those are
    ASCII, Latin-1 passes the bytes through unchanged until a chunk has others to detect it from.

    >>> list(decode_lines(io.BytesIO(b"a\r\nb\rS\xf8ren"), b"a", 1, None))
    [b'a\n', b'b\n', b'S\xc3\xb8ren\n']
    """
    sample = head if len(head) % 1024 else head.rstrip(_NON_ASCII)  # It may end in mid-character.
    if encoding is None and head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf_16"
    elif encoding is None and not sample.isascii():
        encoding = _detect_encoding(sample)
    is_deferred, chunk_count = encoding is None, 1 + size // _CHUNK_LENGTH

    def read_chunk() -> bytes:
        nonlocal encoding
        text = stream.read(size // chunk_count)
        if text and text[-1] != "\n":
            if len(line_tail := stream.readline(MAX_LINE_LENGTH)) == MAX_LINE_LENGTH:
                limit = f"{MAX_LINE_LENGTH >> 20} MB"
                raise TextDecodingError(f"has a line of more than {limit}, so is not a table.")
            text += line_tail.removesuffix("\n") + "\n"
        if is_deferred and not text.isascii():
            content = text.encode("latin_1")
            text = content.decode(encoding := encoding or _detect_encoding(content))
        if b"\0" in (chunk := text.removeprefix("\ufeff").encode()):
            reason = _NOT_TEXT.format(encoding or "UTF-8")
            raise TextDecodingError(f"contains a NUL byte, and so {reason}")
        return chunk

    try:
        with io.TextIOWrapper(file, encoding or "latin_1") as stream:
            chunks = iter(read_chunk, b"")
            while block := b"".join(islice(chunks, chunk_count)):
                yield block
    except UnicodeError as error:
        raise TextDecodingError(_NOT_TEXT.format(encoding)) from error
