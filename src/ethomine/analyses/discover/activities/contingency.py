"""The agreement of two labellings, from their contingency table.

scikit-learn's scores take the labels themselves, of which a long recording has tens of millions.
"""

import numpy as np

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices


def cross_tabulate(first: Indices, second: Indices, weights: Floats | float = 1) -> Floats:
    """Sum the `weights` of the items that have each pair of labels."""
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first, second), weights)
    return table


def compute_adjusted_rand(table: Floats) -> float:
    """Return the adjusted Rand index: 1 for equal partitions, and about 0 by chance.

    >>> compute_adjusted_rand(np.array([[0.0, 5], [3, 0]]))
    1.0
    """
    totals = table, table.sum(axis=1), table.sum(axis=0), table.sum()
    cell_pairs, row_pairs, column_pairs, all_pairs = (np.sum(n * (n - 1)) for n in totals)
    if cell_pairs == row_pairs == column_pairs:
        return 1.0
    expected = row_pairs * column_pairs / all_pairs
    return float((cell_pairs - expected) / ((row_pairs + column_pairs) / 2 - expected))


def compute_best_jaccard(table: Floats) -> Floats:
    """Return the highest Jaccard index of each row's label with any column's."""
    unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return (table / unions.clip(1)).max(axis=1)
