"""The patterns in an interactions section: trees, itemsets and rules."""

from typing import Any

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.report import charts, findings
from ethomine.analyses.interactions.report.tables import (
    TEST_HEADERS,
    InteractionResults,
    add_descriptions,
    add_examples,
    add_table,
    get_descriptions,
)
from ethomine.analyses.interactions.trees.notation import parse_trees
from ethomine.report.formatting import format_number, format_p_value
from ethomine.report.section import Section

_MAX_DRAWN = 8
_MAX_DRAWN_SIZE = 12
_MAX_LISTED = 60
_PATTERN_HEADERS = {"shown": "Pattern", "size": "Events", "support": "Interactions", **TEST_HEADERS}


def _select_distinct(ranked: pd.DataFrame) -> pd.DataFrame:
    """Select subtrees that share no edge with earlier selections, then those sharing up to half."""
    ranked = ranked.head(500)
    forest = parse_trees(ranked["pattern"])
    links: list[set[tuple[int, int]]] = [set() for _ in range(len(ranked))]
    for node in np.flatnonzero(forest.parent >= 0):
        links[forest.tree[node]].add((forest.label[forest.parent[node]], forest.label[node]))
    selected: list[int] = []
    drawn_links: set[tuple[int, int]] = set()
    significant, all_rows = np.flatnonzero(ranked["significant"]), np.arange(len(ranked))
    passes = (significant, 0, 6), (significant, 0.5, _MAX_DRAWN), (all_rows, 0.5, _MAX_DRAWN)
    for rows, max_overlap, max_count in passes:
        for row in rows:
            is_distinct = len(links[row] & drawn_links) <= max_overlap * len(links[row])
            if is_distinct and len(selected) < max_count:
                selected.append(int(row))
                drawn_links |= links[row]
    return ranked.iloc[selected]


def _format_caption(row: Any) -> str:
    if np.isnan(row.p_value):
        return f"In {row.support:,}; not tested"
    return (
        f"In {row.support:,}, against {format_number(round(row.expected, 1))} by chance "
        f"(up to {row.chance_limit:,.0f}); {format_p_value(row.p_value)}"
    )


def add_patterns(section: Section, results: InteractionResults) -> None:
    """Draw the strongest subtrees, and list the other patterns."""
    metadata, subtrees = results.mining_metadata, results["subtrees"]
    candidates = subtrees[(subtrees["size"] > 1) & (subtrees["closed"] | subtrees["significant"])]
    score = candidates["z"].where(candidates["significant"], -np.inf)
    candidates = candidates.loc[score.sort_values(ascending=False, kind="stable").index]
    drawable = candidates[candidates["size"] <= _MAX_DRAWN_SIZE]
    drawable = drawable.sort_values(["significant", "closed"], ascending=False, kind="stable")
    selected = _select_distinct(drawable)
    findings.add_pattern_findings(section, selected, int(subtrees["significant"].sum()), metadata)
    if selected.empty:
        return
    section.add_heading("Patterns")
    captions = [_format_caption(row) for row in selected.itertuples()]
    section.add_figure(
        charts.draw_trees(selected["pattern"].tolist(), captions, results.colours),
        "trees",
        "The strongest distinct patterns, with the number of interactions that hold each. An act "
        "is answered by those to its right. A count above the limit in brackets is beyond chance.",
        link="pattern",
    )
    closed = candidates[candidates["closed"]].head(_MAX_LISTED)
    whole_trees = results["trees"].query("size > 1").head(_MAX_LISTED // 2)
    occurrences = results["occurrences"]
    examples = occurrences[occurrences["kind"] == "subtrees"]
    is_listed = examples["pattern"].isin([*selected["pattern"], *closed["pattern"]])
    labels = get_descriptions(add_descriptions(pd.concat([selected, closed], ignore_index=True)))
    add_examples(section, results, examples[is_listed], "pattern", labels)
    caption = (
        f"More patterns, those beyond chance first. All {len(subtrees):,} are in subtrees.csv."
    )
    add_table(
        section, add_descriptions(closed), _PATTERN_HEADERS, caption, "pattern", collapsed=True
    )
    itemsets = results["itemsets"].query("size > 1 and closed").head(_MAX_LISTED // 2)
    itemsets = itemsets.assign(shown=itemsets["pattern"])
    for kind, rows, caption in (
        ("trees", add_descriptions(whole_trees), "The commonest whole interactions."),
        ("itemsets", itemsets, "Behaviours that occur together, in any order."),
    ):
        if rows.empty:
            continue
        rows = rows.assign(**{kind: rows["pattern"]})
        add_table(section, rows, _PATTERN_HEADERS, caption, kind, collapsed=True)
        matches = occurrences[occurrences["kind"] == kind].rename(columns={"pattern": kind})
        matches = matches[matches[kind].isin(rows["pattern"])]
        add_examples(section, results, matches, kind, get_descriptions(rows), collapsed=True)
    rule_headers = {"antecedent": "With", "consequent": "There is also", "support": "Interactions"}
    rule_headers |= {"confidence": "Confidence", "lift": "Lift", "p_value": TEST_HEADERS["p_value"]}
    caption = "Association rules. The p-value is that of the whole set."
    add_table(section, results["rules"], rule_headers, caption, collapsed=True)
