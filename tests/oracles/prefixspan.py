"""A direct, unoptimised implementation of PrefixSpan as Sakuma et al. describe it."""


def run_prefixspan(sequences, min_support, min_length=1, max_length=10**9, skip=0):
    """Map each frequent pattern to the indices of the sequences containing it. None is a break."""
    patterns = {}

    def extend_prefix(prefix, projection):
        extensions = {}
        for index, start in projection:
            stop = min(start + 1 + skip * bool(prefix), len(sequences[index]))
            for position in range(start, stop):
                if (symbol := sequences[index][position]) is None:
                    break
                extensions.setdefault(symbol, set()).add((index, position + 1))
        for symbol, suffixes in extensions.items():
            if len(indices := {index for index, _ in suffixes}) >= min_support:
                pattern = (*prefix, symbol)
                if len(pattern) >= min_length:
                    patterns[pattern] = indices
                if len(pattern) < max_length:
                    extend_prefix(pattern, suffixes)

    extend_prefix(
        (), [(i, j) for i, sequence in enumerate(sequences) for j in range(len(sequence))]
    )
    return patterns
