"""Tables 1 to 6 of Sakuma et al., from the results of contrast analyses."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.api import frequent_patterns
from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.mining.contiguous import ContiguousMiner
from ethomine.analyses.contrast.mining.corpus import Corpus
from ethomine.analyses.contrast.mining.ranking import rank_by_delta
from ethomine.analyses.contrast.mining.search import SymbolPatternSearch
from ethomine.analyses.contrast.schemas import DiscretisationMetadata
from ethomine.papers.provenance import SIMULATED, PaperSource
from ethomine.papers.tables import (
    PaperSchema,
    PaperTables,
    add_provenance,
    concat_tables,
    get_result_path,
    load_published_values,
)
from ethomine.stats.confidence_intervals import estimate_mean_difference
from ethomine.stats.design import REST, build_designs
from ethomine.storage.tables import BOOLEAN, FLOAT, INTEGER, TEXT, read_table

EXAMPLE_SOURCE = PaperSource("", "example", "reconstructed example", SIMULATED)
_TOP = PaperSchema(
    **{"group": TEXT, "other": TEXT, "rank": INTEGER, "pattern": TEXT}
    | dict.fromkeys(["support", "support_other", "delta"], INTEGER)
    | {"published_symbol": TEXT, "published_symbol_count": INTEGER}
)
SCHEMAS = {
    "table_1": PaperSchema(group=TEXT, sequence=TEXT),
    "table_1_patterns": PaperSchema(
        **dict.fromkeys(["group", "pattern"], TEXT),
        **dict.fromkeys(["support", "rank", "delta"], INTEGER),
        **dict.fromkeys(["published_frequent", "published_top"], BOOLEAN),
    ),
    "table_2": PaperSchema(
        **dict.fromkeys(["group", "other"], TEXT),
        **dict.fromkeys(["sequences", "sequences_other", "symbols", "symbols_seen"], INTEGER),
        **dict.fromkeys(["mean_length", "smallest_p"], FLOAT),
        **dict.fromkeys(["significant", "published_sequences", "published_symbols"], INTEGER),
    ),
    "tables_3_to_5": _TOP,
    "table_6": _TOP,
    "levels": PaperSchema(
        **dict.fromkeys(["group", "other", "variable", "level", "meaning"], TEXT),
        **dict.fromkeys(["share", "share_other", "difference_low", "difference_high"], FLOAT),
    ),
}


def rebuild_tables(sources: Sequence[PaperSource]) -> PaperTables:
    """Return the tables of `SCHEMAS`."""
    return concat_tables([mine_example(), *map(_tabulate_experiment, sources)], SCHEMAS)


def mine_example() -> PaperTables:
    """Mine Table 1 as the paper does: at a support of 2, and for the top two by δ.

    A pattern that only the paper lists has a row with no support.
    """
    paper = load_published_values("sakuma")["table_1"]
    sequences = pd.Series(paper["sequences"]).explode().rename_axis("group")
    groups, corpus = sequences.index.to_numpy(object), Corpus.from_sequences(sequences)
    search = SymbolPatternSearch.from_options(groups, build_designs(groups), None, 2, top=2, skip=0)
    top = rank_by_delta(corpus, ContiguousMiner(corpus).mine_patterns(search), search)
    top["pattern"] = top["symbols"].map(" ".join)
    parts = []
    for group, group_sequences in paper["sequences"].items():
        frequent = frequent_patterns(group_sequences, 2)
        rows = (
            frequent.assign(pattern=frequent["symbols"].map(" ".join))
            .merge(pd.DataFrame({"pattern": paper["frequent"][group]}), how="outer")
            .merge(top.loc[top["group"] == group, ["pattern", "rank", "delta"]], how="left")
        )
        rows["published_frequent"] = rows["pattern"].isin(paper["frequent"][group])
        rows["published_top"] = rows["pattern"].isin(paper["top"][group])
        parts.append(rows.assign(group=group).sort_values(["rank", "pattern"]))
    return {
        "table_1": add_provenance(sequences.reset_index(name="sequence"), EXAMPLE_SOURCE),
        "table_1_patterns": add_provenance(pd.concat(parts), EXAMPLE_SOURCE),
    }


def _tabulate_experiment(source: PaperSource) -> PaperTables:
    data = SymbolDataset(get_result_path(source, "symbols"), get_result_path(source, "sequences"))
    top, patterns = (read_table(get_result_path(source, name)) for name in ("top", "patterns"))
    if len(groups := data.sequences["group"].unique().tolist()) == 2:
        other_group = dict(zip(groups, groups[::-1], strict=True))
        for rows in (top, patterns):  # Of two groups, the rest is the other one.
            rows["other"] = rows["group"].map(other_group)
    summary = _summarise_comparisons(top, patterns, data)
    steps = read_table(data.symbols_path, ["sequence", "symbol"])
    top_name = "tables_3_to_5" if source.experiment == "worms" else "table_6"
    tables = {
        "table_2": summary,
        top_name: count_published_symbols(top, data.metadata),
        "levels": compare_level_shares(steps, data.sequences, summary, data.metadata),
    }
    return {name: add_provenance(rows, source) for name, rows in tables.items()}


def _summarise_comparisons(
    top: pd.DataFrame, patterns: pd.DataFrame, data: SymbolDataset
) -> pd.DataFrame:
    """Return one row a comparison, whose `group` is the paper's positive class."""
    paper, sequences, rows = load_published_values("sakuma")["table_2"], data.sequences, []
    pair_counts, sizes = top.groupby("group")["other"].nunique(), sequences["group"].value_counts()
    ordered_pairs = zip(top["group"], top["other"], strict=True)
    for pair in {frozenset(pair): pair for pair in ordered_pairs if pair[1] != REST}.values():
        group, other = sorted(pair, key=lambda name: (name not in paper, pair_counts.get(name, 0)))
        tests = patterns[patterns["group"].isin(pair) & patterns["other"].isin(pair)]
        row = {
            "group": group,
            "other": other,
            "sequences": sizes.get(group),
            "sequences_other": sizes.get(other),
            "symbols": np.prod([len(variable.level_names) for variable in data.metadata.variables]),
            "symbols_seen": len(data.metadata.alphabet),
            "mean_length": sequences.loc[sequences["group"].isin(pair), "steps"].mean(),
            "smallest_p": tests["p_value"].min(),
            "significant": tests["significant"].sum(),
            "published_sequences": paper.get(group, {}).get("sequences"),
            "published_symbols": paper.get(group, {}).get("symbols"),
        }
        rows.append(row)
    order = {name: index for index, name in enumerate(paper)}
    rows.sort(key=lambda row: order.get(row["group"], len(order)))
    return pd.DataFrame(rows, columns=SCHEMAS["table_2"].names[2:])


def _tabulate_levels(metadata: DiscretisationMetadata) -> pd.DataFrame:
    """Return symbols × variables: the name of each symbol's level."""
    levels = {
        variable.name: [variable.level_names[codes[i]] for codes in metadata.alphabet.values()]
        for i, variable in enumerate(metadata.variables)
    }
    return pd.DataFrame(levels, list(metadata.alphabet))


def count_published_symbols(top: pd.DataFrame, metadata: DiscretisationMetadata) -> pd.DataFrame:
    """Add the symbol that the paper reports as repeated, and its count in each pattern of `top`.

    Variables that the data lacks are ignored.
    """
    levels = _tabulate_levels(metadata)
    rows = top.assign(published_symbol=None, published_symbol_count=np.nan)
    for entry in load_published_values("sakuma")["repeated"]:
        expected = pd.Series(entry["levels"]).loc[lambda series: series.index.isin(levels.columns)]
        mask = (rows["group"] == entry["group"]) & (rows["other"] == entry["other"])
        if len(expected) and mask.any():
            matches = levels.index[(levels[expected.index] == expected).all(axis=1)]
            counts = [np.isin(symbols, matches).sum() for symbols in rows.loc[mask, "symbols"]]
            rows.loc[mask, "published_symbol"] = f"({', '.join(expected)})"
            rows.loc[mask, "published_symbol_count"] = counts
    return rows


def compare_level_shares(
    steps: pd.DataFrame,
    sequences: pd.DataFrame,
    pairs: pd.DataFrame,
    metadata: DiscretisationMetadata,
) -> pd.DataFrame:
    """Compare the mean share of a sequence that each group of `pairs` spends at each level.

    The paper infers such differences from its top patterns; this measures them on all `steps`.
    """
    levels, rows = _tabulate_levels(metadata), []
    counts = steps.groupby(["sequence", "symbol"], observed=True).size().unstack(fill_value=0)
    shares = counts.div(counts.sum(axis=1), axis=0)
    for group, other in zip(pairs["group"], pairs["other"], strict=True):
        members = sequences[sequences["group"].isin([group, other])]
        in_group = (members["group"] == group).to_numpy()
        units = pd.factorize(members["replicate"])[0]
        for variable in metadata.variables:
            for level, level_range in zip(variable.level_names, variable.ranges, strict=True):
                has_level = shares.columns.isin(levels.index[levels[variable.name] == level])
                share = shares.loc[members["sequence"], has_level].sum(axis=1).to_numpy(float)
                means = share[in_group].mean(), share[~in_group].mean()
                interval = estimate_mean_difference(share, in_group, units)
                rows.append((group, other, variable.name, level, level_range, *means, *interval))
    return pd.DataFrame(rows, columns=SCHEMAS["levels"].names[2:])
