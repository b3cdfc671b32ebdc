"""Estimate the probability of each response to each act, overall and for each animal."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

from ethomine.analyses.interactions.kernels import Longs
from ethomine.analyses.interactions.responses.acts import NO_RESPONSE, Acts
from ethomine.analyses.interactions.trees.turns import MICROSECONDS
from ethomine.stats.confidence_intervals import Z_95, compute_wilson_interval

MIN_CLUSTERS = 4
PAIR_COLUMNS = ["act", "response"]


def tabulate_acts(acts: Acts) -> pd.DataFrame:
    """Tabulate each act's `count`, rate `per_hour` of its actor's visible time, and `unseen`."""
    turns = acts.trees.turns
    all_acts = np.flatnonzero(~turns.is_named)
    index, label = acts.expand_labels(all_acts)
    rows = pd.DataFrame({"count": 1, "unseen": ~np.isin(all_acts[index], acts.observed_turns)})
    rows["per_hour"] = acts.visibility.compute_event_rates()[turns.first[all_acts[index]]]
    table = rows.groupby(label).sum(min_count=1).reset_index(names="act")
    return acts.decode_names(table).sort_values(["count", "act"], ascending=[False, True])


def tabulate_responses(acts: Acts, replicate: Longs | None = None) -> pd.DataFrame:
    """Tabulate the first answer to each act, or `NO_RESPONSE`.

    Parameters
    ----------
    replicate
        A code for each turn's replicate, if the study names one.

    Returns
    -------
    pandas.DataFrame
        `act`, `response`, `count`, `acts` (the act's total), `probability` with its 95% interval
        `low` to `high`, and the median `latency` in seconds between its quartiles `latency_low`
        and `latency_high`. An answer of several behaviours counts for each of them.
    """
    turns, turn = acts.trees.turns, acts.observed_turns
    answer = acts.first_answer[turn]
    act_rows, pair_rows = acts.expand_pairs(turn, answer)
    table = pair_rows.groupby(PAIR_COLUMNS).size().to_frame("count")
    table = table.join(act_rows.groupby("act").size().rename("acts"))
    table["probability"] = table["count"] / table["acts"]

    session = pd.factorize(acts.trees.first_nodes["session"])[0]
    clusterings = (session, turns.actor, acts.recipient, replicate)
    clusters = (units[turn] for units in clusterings if units is not None)
    size = _compute_effective_sizes(table, act_rows, pair_rows, clusters)
    table["low"], table["high"] = compute_wilson_interval(table["probability"].to_numpy(), size)

    pair_rows["latency"] = _compute_latencies(acts)[pair_rows["act_index"]]
    latencies = pair_rows.groupby(PAIR_COLUMNS)["latency"]
    for column, share in (("latency", 0.5), ("latency_low", 0.25), ("latency_high", 0.75)):
        table[column] = latencies.quantile(share)
    ranked = table.reset_index().sort_values(
        ["acts", "act", "count"], ascending=[False, True, False]
    )
    return acts.decode_names(ranked).reset_index(drop=True)


def tabulate_answers(acts: Acts) -> pd.DataFrame:
    """List each `act` with its `response`: its session, time and animal, and the `responder`."""
    first_nodes, turn = acts.trees.first_nodes, acts.observed_turns
    answer = acts.first_answer[turn]
    pair_rows = acts.expand_pairs(turn, answer)[1]
    index = pair_rows["act_index"].to_numpy()
    rows = first_nodes.loc[turn[index], ["tree", "session", "time", "animal"]]
    rows["responder"] = first_nodes["animal"].reindex(answer[index]).array
    rows["latency"] = _compute_latencies(acts)[index]
    return acts.decode_names(pair_rows[PAIR_COLUMNS]).join(rows.reset_index(drop=True))


def _compute_latencies(acts: Acts) -> NDArray[np.float64]:
    """Return the seconds from the start of each observed act to its answer, or NaN."""
    turns, answer = acts.trees.turns, acts.first_answer[acts.observed_turns]
    is_timed = (answer >= 0) & ~turns.is_named[answer] & acts.trees.linking.has_latency
    latency = (turns.time[answer] - turns.time[acts.observed_turns]) / MICROSECONDS
    return np.where(is_timed & (latency >= 0), latency, np.nan)


def _compute_effective_sizes(
    table: pd.DataFrame,
    act_rows: pd.DataFrame,
    pair_rows: pd.DataFrame,
    clusterings: Iterable[Longs],
) -> NDArray[np.float64]:
    """Return each share's effective sample size, under the least favourable of `clusterings`.

    Acts of one session or animal are correlated. The share's variance is estimated between
    clusters, and inflated by Student's t for few clusters.
    """
    share, total = table["probability"], table["acts"]
    size = total.to_numpy(np.float64)
    for cluster in clusterings:
        act_cells = act_rows.assign(cluster=cluster[act_rows["act_index"]])
        act_counts = act_cells.groupby(["act", "cluster"]).size()
        pair_cells = pair_rows.assign(cluster=cluster[pair_rows["act_index"]])
        cells = pair_cells.groupby([*PAIR_COLUMNS, "cluster"]).size().reset_index(name="x")
        cells = cells.join(act_counts.rename("n"), on=["act", "cluster"])
        cells = cells.assign(xx=cells["x"] ** 2, xn=cells["x"] * cells["n"])
        sums = cells.groupby(PAIR_COLUMNS).sum()
        act = table.index.get_level_values("act")
        cluster_count = act_counts.groupby("act").size()[act].to_numpy()
        squared_counts = (act_counts**2).groupby("act").sum()[act].to_numpy()
        squares = sums["xx"] - 2 * share * sums["xn"] + share**2 * squared_counts
        dof = np.maximum(cluster_count - 1, 1)
        variance = cluster_count / dof * squares / total**2
        design_effect = np.fmax(variance * total / (share * (1 - share)), 1).where(share < 1, 1)
        clustered = total / design_effect * (Z_95 / stdtrit(dof, 0.975)) ** 2
        size = np.where(cluster_count >= MIN_CLUSTERS, np.minimum(size, clustered), size)
    return size


def tabulate_responses_by_animal(acts: Acts) -> pd.DataFrame:
    """Estimate each animal's response probabilities, shrunk toward the group's.

    The prior is a beta distribution around the group's probability, whose dispersion is estimated
    for each act by the method of moments.

    Returns
    -------
    pandas.DataFrame
        `animal`, `act`, `response`, `count`, `acts` (its opportunities), its raw `share`, the
        `group`'s share, and the estimated `probability` with its 95% interval `low` to `high`.
    """
    act_counts, pair_counts = acts.count_responses()
    opportunities = act_counts.groupby(["act", "animal"]).sum().rename("acts")
    totals = opportunities.groupby("act").sum()
    group = pair_counts.groupby(PAIR_COLUMNS).sum().div(totals, level="act").rename("group")
    table = opportunities.reset_index().merge(group.reset_index(), on="act")
    counts = pair_counts.groupby([*PAIR_COLUMNS, "animal"]).sum().rename("count")
    table = table.join(counts, on=[*PAIR_COLUMNS, "animal"])
    table["count"] = table["count"].fillna(0).astype(int)

    deviation = (table["count"] - table["acts"] * table["group"]) ** 2 / table["acts"]
    chi_square = deviation.groupby(table["act"]).sum() / (group * (1 - group)).groupby("act").sum()
    dof = opportunities.groupby("act").size() - 1
    leverage = totals - (opportunities**2).groupby("act").sum() / totals - dof
    # The prior is worth 1 observation if the dispersion is not estimable, and at most 100.
    correlation = ((chi_square - dof) / leverage.where(leverage > 1e-9)).fillna(0.5)
    prior = (1 / correlation.clip(1 / 101, 0.5) - 1)[table["act"]].to_numpy()

    successes = table["count"] + prior * table["group"]
    failures = table["acts"] + prior - successes
    table["share"] = table["count"] / table["acts"]
    table["probability"] = successes / (successes + failures)
    # Half a count on each side keeps the interval open at shares of 0 and 1.
    low, high = (betaincinv(successes + 0.5, failures + 0.5, tail) for tail in (0.025, 0.975))
    table["low"] = np.minimum(low, table["probability"])
    table["high"] = np.maximum(high, table["probability"])
    ranked = table.sort_values(["animal", "act", "probability"], ascending=[True, True, False])
    return acts.decode_names(ranked).reset_index(drop=True)


def select_modal_responses(responses: pd.DataFrame) -> pd.DataFrame:
    """Select the row of each act's most frequent response other than `NO_RESPONSE`."""
    answered = responses[responses["response"] != NO_RESPONSE]
    return answered.loc[answered.groupby("act", sort=False)["count"].idxmax()]
