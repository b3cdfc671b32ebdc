"""Time `frequent_patterns`, its result table included, against seq2pat and at ten times the size.

Needs ETHOMINE_DATA and `pip install seq2pat`.
"""

import numpy as np
import pandas as pd
from measure import get_data_directory, measure_best_time, print_table
from sequential.seq2pat import Attribute, Seq2Pat

import ethomine
from ethomine.datasets.simulators.symbols import simulate

LENGTH = (10, 90)


def mine_with_seq2pat(sequences, min_support):
    """Mine the same contiguous patterns: seq2pat takes a gap of 1 between positions for that."""
    miner = Seq2Pat(sequences, max_span=None)
    positions = Attribute([list(range(len(sequence))) for sequence in sequences])
    miner.add_constraint(positions.gap() <= 1)
    miner.add_constraint(positions.span() <= LENGTH[1] - 1)
    patterns = miner.get_patterns(min_frequency=min_support)
    return {tuple(row[:-1]): row[-1] for row in patterns if len(row) > LENGTH[0]}


def compare_with_seq2pat(name, sequences):
    min_support, peer_supports = -(-len(sequences) // 10), {}
    table = ethomine.frequent_patterns(sequences, min_support, LENGTH)
    seconds = measure_best_time(
        lambda: ethomine.frequent_patterns(sequences, min_support, LENGTH), 7
    )
    peer_seconds = measure_best_time(
        lambda: peer_supports.update(mine_with_seq2pat(sequences, min_support)), 1
    )
    assert peer_supports == dict(zip(table.symbols.map(tuple), table.support, strict=True))
    size = {"input": name, "symbols": sum(map(len, sequences)), "patterns": len(table)}
    return size | {
        "ethomine (s)": seconds,
        "seq2pat (s)": peer_seconds,
        "ratio": peer_seconds / seconds,
    }


def measure_scaling(name, sequences):
    times = [
        measure_best_time(lambda part=part: ethomine.frequent_patterns(part, "10%", LENGTH), 5)
        for part in (sequences[::10], sequences)
    ]
    size = {"input": name, "symbols": sum(map(len, sequences))}
    return size | {"a tenth (s)": times[0], "all (s)": times[1], "ratio": times[1] / times[0]}


def simulate_sequences(animals, steps):
    table = simulate(11, (animals // 2,) * 2, steps=(steps,) * 2)["sequences"]
    return table.symbols.str.split().tolist()


if __name__ == "__main__":
    table = pd.read_csv(get_data_directory() / "oracles/shearwater_symbols.csv.gz")
    trips = table.symbols.str.split().tolist()
    print_table(
        [
            measure_scaling("shearwaters", trips),
            measure_scaling("simulated", simulate_sequences(1000, 2000)),
            measure_scaling("simulated", simulate_sequences(5000, 2000)),
            measure_scaling("one symbol repeated", [np.zeros(20_000, int)] * 100),
        ]
    )
    print_table(
        [
            compare_with_seq2pat("simulated", simulate_sequences(200, 1000)),
            compare_with_seq2pat("158 shearwater trips", trips[::4]),
            compare_with_seq2pat("all 631 shearwater trips", trips),
        ]
    )
