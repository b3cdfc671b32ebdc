"""Decoding and line terminators."""

import io

import pytest

from ethomine.readers import text
from ethomine.readers.text import TextDecodingError, decode_lines


def decode_content(content, size=1024):
    return list(decode_lines(io.BytesIO(content), content[:1024], size, None))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("terminator", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("ascii_length", [0, 1022, 1023, 5000])
def test_the_first_non_ascii_character_may_be_anywhere(encoding, terminator, ascii_length):
    expected = ("animal,1\n" * 1000)[:ascii_length] + "Åé…,€\n" + "b,2\n" * 1000 + "Søren\n"
    blocks = decode_content(expected.replace("\n", terminator).encode(encoding))
    assert b"".join(blocks).decode() == expected
    assert all(block.endswith(b"\n") for block in blocks)


def test_an_overlong_line_is_an_error(monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 100)
    with pytest.raises(TextDecodingError, match="has a line of more than"):
        decode_content(b"a" * 200, size=10)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("character", ["é", "語", "\N{BIRD}"])
def test_the_head_of_utf_16_may_end_in_a_high_byte(encoding, character):
    expected = "a" * 510 + character * 3 + "\n"
    assert decode_content(f"\ufeff{expected}".encode(encoding)) == [expected.encode()]
