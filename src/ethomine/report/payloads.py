"""Compress the data of the page's interactive blocks, within a limit on their total size."""

import base64
import gzip
from collections.abc import Sequence

from ethomine.report.content import ReviewBlock, SectionBlock, TableBlock
from ethomine.report.section import MAX_ROWS


def encode_payloads(blocks: Sequence[SectionBlock], max_bytes: int) -> dict[int, str]:
    """Return each block's JSON, gzipped and in base64, by the block's `id`.

    While the total exceeds `max_bytes`, the largest block that can be halved is halved, in place.
    The page says so beside that block.
    """
    payloads = {id(block): _encode_block(block) for block in blocks}
    candidates = list(blocks)
    while candidates and sum(map(len, payloads.values())) > max_bytes:
        candidates.sort(key=lambda block: len(payloads[id(block)]))
        if _halve_block(largest := candidates[-1]):
            payloads[id(largest)] = _encode_block(largest)
        else:
            candidates.pop()
    return payloads


def _encode_block(block: SectionBlock) -> str:
    text = block.model_dump_json(by_alias=True)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _halve_block(block: SectionBlock) -> bool:
    """Drop half of the clips of `block`, or else of its rows. Return whether any were dropped."""
    if isinstance(block, TableBlock | ReviewBlock) and block.clips:
        clips = block.clips.clips
        kept = [index for index, clip in enumerate(clips) if clip]
        # Examples are grouped by what they show, and clips to review are in order of priority.
        dropped = kept[1::2] if isinstance(block, TableBlock) else kept[(len(kept) + 1) // 2 :]
        for index in dropped:
            clips[index] = None
        return bool(dropped)
    if isinstance(block, TableBlock) and block.row_count > MAX_ROWS:
        block.row_count = max(MAX_ROWS, block.row_count // 2)
        for column in block.columns:
            for values in (column.cells, column.sort_keys or [], block.link_values or []):
                del values[block.row_count :]
        return True
    return False
