"""The network of the whole recording: the total time that each pair spent together.

Between chunks, only the pairs that met are kept, plus a bit for each animal and tick.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ethomine.analyses.classify.schemas import LINKS, PAIR_KEYS, RECORDED_TICKS, SUBJECT_KEYS
from ethomine.cooccurrence.ticks import count_joint_ticks
from ethomine.core.geometry import Floats
from ethomine.storage.tables import TableWriter, read_table

if TYPE_CHECKING:
    import networkx as nx

    from ethomine.analyses.classify.features.extraction import WindowedChunk


class PairTimeAccumulator:
    """Sums each pair's contact time over chunks, and writes `RECORDED_TICKS` to `tick_writer`."""

    def __init__(self, extents: pd.DataFrame, tick_writer: TableWriter) -> None:
        self.tick_writer = tick_writer
        self.names = {key: pd.Index(np.unique(extents[key])) for key in SUBJECT_KEYS}
        self.totals: pd.DataFrame | None = None

    def add_chunk(self, windowed: WindowedChunk) -> None:
        """Add the ticks of the windows that the chunk owns, except those of missed fixes."""
        if (chunk := windowed.chunk).observed_contacts is None:
            return
        first, stop = windowed.edges[[windowed.owned.start, windowed.owned.stop]]
        (pairs, start, end), is_recorded = chunk.observed_contacts
        start, end = start.clip(first, stop), end.clip(first, stop)
        is_owned = end > start
        seconds = (end - start)[is_owned] * chunk.clock.step
        codes = self.names["animal"].get_indexer(chunk.animals)
        contacts = pd.DataFrame(np.sort(codes[pairs[is_owned]], axis=1), columns=PAIR_KEYS).assign(
            session=self.names["session"].get_loc(chunk.session),
            seconds=seconds,
            longest=seconds,
            start=chunk.clock.to_seconds(chunk.ticks.start + start[is_owned]),
        )
        self.totals = _sum_by_pair(pd.concat([self.totals, contacts], ignore_index=True))
        bitsets = list(map(bytes, np.packbits(is_recorded[:, first:stop], axis=1)))
        self.tick_writer.write(pa.table([chunk.animals, bitsets], schema=RECORDED_TICKS.to_arrow()))

    def build_links(self) -> pd.DataFrame:
        """Return the rows of `LINKS`."""
        if self.totals is None:
            return LINKS.to_arrow().empty_table().to_pandas()
        names = self.names | {"partner": self.names["animal"]}
        return self.totals.assign(**{key: names[key][self.totals[key]] for key in names})


def _sum_by_pair(links: pd.DataFrame) -> pd.DataFrame:
    """Sum each pair's seconds, and keep the first of its longest contacts."""
    pairs = links.groupby(PAIR_KEYS)
    longest = links.loc[pairs["longest"].idxmax()].reset_index(drop=True)
    return longest.assign(seconds=pairs["seconds"].sum().to_numpy())


def merge_links(link_paths: Sequence[Path], tick_paths: Sequence[Path]) -> pd.DataFrame:
    """Merge all partitions into the rows of `NETWORK`, where `weight` is `seconds` / `recorded`."""
    network = _sum_by_pair(pd.concat(map(read_table, link_paths), ignore_index=True))
    network["recorded"] = _sum_jointly_recorded_seconds(network, tick_paths)
    return network.assign(weight=network["seconds"] / network["recorded"])


def _sum_jointly_recorded_seconds(network: pd.DataFrame, paths: Sequence[Path]) -> Floats:
    codes, names = pd.factorize(pd.concat(network[key] for key in PAIR_KEYS))
    ticks = np.zeros(len(network))
    for file in map(pq.ParquetFile, paths):
        for group in range(file.num_row_groups if file.metadata.num_rows else 0):
            animals, bitsets = file.read_row_group(group).to_pydict().values()
            bits = np.frombuffer(b"".join(bitsets), np.uint8).reshape(len(animals), -1)
            left, right = pd.Index(animals).get_indexer(names)[codes].reshape(2, -1)
            pairs = np.flatnonzero((left >= 0) & (right >= 0))
            joint_ticks = count_joint_ticks(np.unpackbits(bits, axis=1))
            ticks[pairs] += joint_ticks[left[pairs], right[pairs]]
    return ticks * RECORDED_TICKS.read_metadata(paths[0]).step


def build_graph(network: pd.DataFrame, animals: Sequence[object]) -> nx.Graph:
    """Return a graph with a node for each of `animals` and an edge for each row of `network`."""
    import networkx as nx

    graph = nx.empty_graph(sorted(set(map(str, animals))))
    graph.update(nx.from_pandas_edgelist(network, *PAIR_KEYS, ["weight", "seconds", "recorded"]))
    return graph
