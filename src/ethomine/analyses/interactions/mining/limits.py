"""Limits on the number and size of mined patterns."""

from ethomine.core.errors import ErrorCode, EthomineError


class MiningLimitError(EthomineError):
    """Mining stopped because its result would exceed `max_patterns`."""

    def __init__(self, pattern_kind: str, support: int, max_patterns: int) -> None:
        message = (
            f"The {pattern_kind} with a support of {support:,} or more exceed `max_patterns` "
            f"({max_patterns:,}). Raise `min_support`, or set `max_size` to keep only the small "
            "ones. Raise `max_patterns` only if there is memory for about 1 kB a pattern."
        )
        super().__init__(message, ErrorCode.LIMIT_EXCEEDED, key="min_support")


def resolve_max_size(max_size: int | None, item_count: int) -> int:
    """Validate `max_size`, and limit it to `item_count`, the number of nodes or items."""
    if max_size is not None and max_size < 1:
        message = f"`max_size` must be 1 or more, not {max_size}."
        raise EthomineError(message, ErrorCode.INVALID_INPUT, key="max_size")
    return min(max_size or item_count, item_count)
