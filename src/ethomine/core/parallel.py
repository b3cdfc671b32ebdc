"""Map a function over a stream of items on a job's threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Yield results in the order of `items`, with at most `threads` items in flight.

    Workers see the caller's context variables, which hold the provenance of stored tables.
    """
    if threads == 1:
        yield from map(function, items)
        return
    context = copy_context()
    with ThreadPoolExecutor(threads) as executor:
        # `Executor.map` submits one task beyond its buffer before it yields a result.
        yield from executor.map(
            lambda item: context.copy().run(function, item), items, buffersize=threads - 1
        )
