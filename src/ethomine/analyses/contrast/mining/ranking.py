"""The paper's ranking: each group's patterns with the largest difference in support, δ."""

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.mining.corpus import Corpus, format_pattern
from ethomine.analyses.contrast.mining.search import FoldedPatterns, SymbolPatternSearch
from ethomine.analyses.contrast.schemas import TOP
from ethomine.stats.design import REST


def rank_by_delta(
    corpus: Corpus, mined: FoldedPatterns, search: SymbolPatternSearch
) -> pd.DataFrame:
    """List each group's `top` patterns by δ. Ties are broken by length, then by symbol order."""
    names, top, rows = search.group_names, search.top, []
    for group, other, min_support in search.rankings:
        support = mined.support[:, group]
        delta = support - (
            mined.support[:, other] if other >= 0 else mined.support.sum(1) - support
        )
        order = np.lexsort([mined.min_lengths, -delta])
        unfolded = {
            (-delta[row], length, tuple(mined.get_pattern(row)[:length])): row
            # A row may repeat another's prefixes if the candidates' maximum length was reduced.
            for row in order[support[order] >= min_support][: 2 * top]
            for length in range(mined.min_lengths[row], len(mined.get_pattern(row)) + 1)[:top]
        }
        pair = names[group], names[other] if other >= 0 else REST
        for rank, key in enumerate(sorted(unfolded)[:top], start=1):
            row, symbols = unfolded[key], corpus.alphabet[list(key[2])].tolist()
            counts = support[row], support[row] - delta[row], delta[row]
            rows.append((*pair, rank, symbols, format_pattern(symbols), *counts))
    return pd.DataFrame(rows, columns=list(TOP.columns))
