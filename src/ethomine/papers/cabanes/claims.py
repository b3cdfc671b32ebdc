"""Evaluate the claims of Cabanes and Bennani on the rebuilt tables."""

from collections.abc import Iterator

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from ethomine.papers.cabanes.constants import PUBLISHED_RULE, SIGNIFICANCE_RULE
from ethomine.papers.claims import Claim, Verdict
from ethomine.papers.tables import PaperTables, iter_datasets, load_published_values, select_dataset

# The threshold for the paper's "without any error", "excellent" and "all".
MIN_SCORE = 0.9
ACTIVITY_ORDER = ("panic", "transport", "settling")

type _Dataset = tuple[str, str]  # Its name and provenance.


def evaluate_claims(tables: PaperTables) -> Iterator[Verdict]:
    """Yield a verdict for each claim and each data set that tests it."""
    yield from _evaluate_figures(tables["figure_points"], tables["densities"])
    for data, provenance, scores in iter_datasets(tables["clustering"]):
        yield from _evaluate_clustering((data, provenance), scores)
    yield from _evaluate_dissimilarity(tables["table_1"])
    for data, provenance, cases in iter_datasets(tables["cases"]):
        dataset, case = (data, provenance), cases.iloc[0]
        if case["experiment"] == "shop":
            sectors = select_dataset(tables["sectors"], data)
            yield from _evaluate_shop(dataset, case, sectors)
            yield _evaluate_entrance(dataset, sectors, select_dataset(tables["transitions"], data))
        else:
            yield from _evaluate_colony(dataset, case, select_dataset(tables["activities"], data))
            yield from _evaluate_transport(dataset, select_dataset(tables["table_2"], data).iloc[0])


def _evaluate_figures(points: pd.DataFrame, densities: pd.DataFrame) -> Iterator[Verdict]:
    claim = Claim(
        "Figure 1",
        "Links part distant clusters, and density parts those that touch.",
        f"The planted number of clusters, with an adjusted Rand index of at least {MIN_SCORE}.",
    )
    for data, provenance, rows in iter_datasets(points[points["figure"] == 1]):
        cluster_count, planted_count = rows["cluster"].nunique(), rows["planted"].nunique()
        score = adjusted_rand_score(rows["planted"], rows["cluster"])
        result = f"{cluster_count} clusters for {planted_count} planted, adjusted Rand {score:.2f}"
        holds = cluster_count == planted_count and score >= MIN_SCORE
        yield claim.create_verdict(data, provenance, result, holds)
    claim = Claim(
        "Figures 2 and 3",
        "The mixture on the prototypes models the data's density.",
        f"It correlates with the true density by at least {MIN_SCORE} over the plotted grid.",
    )
    for data, provenance, rows in iter_datasets(densities):
        correlation = rows["estimated"].corr(rows["true"])
        yield claim.create_verdict(
            data, provenance, f"r = {correlation:.2f}", correlation >= MIN_SCORE
        )


def _evaluate_clustering(dataset: _Dataset, scores: pd.DataFrame) -> Iterator[Verdict]:
    is_solved = (scores["clusters"] == scores["true_clusters"]) & (scores["jaccard"] >= MIN_SCORE)
    counts, problem_count = is_solved.groupby(scores["method"]).sum(), scores["problem"].nunique()
    claim = Claim(
        "Section 3.1",
        "DS2L-SOM finds the expected clusters, and their number, in all the problems.",
        f"In each, the true number of clusters and a Jaccard index of at least {MIN_SCORE}.",
        "10 of 10",
    )
    result = f"{counts[PUBLISHED_RULE]} of {problem_count} "
    result += f"({SIGNIFICANCE_RULE}: {counts[SIGNIFICANCE_RULE]})"
    yield claim.create_verdict(*dataset, result, counts[PUBLISHED_RULE] == problem_count)

    means = scores.groupby("method")[["rand", "jaccard", "stability"]].mean()
    baselines = means.drop([PUBLISHED_RULE, SIGNIFICANCE_RULE])
    claim = Claim(
        "Section 3.1",
        "DS2L-SOM is more accurate than S2L-SOM, k-means and single linkage.",
        "Its mean Rand and Jaccard indices are both the highest.",
    )
    rule_means, best = means.loc[PUBLISHED_RULE], baselines.max()
    result = "; ".join(
        f"{name.capitalize()} {rule_means[name]:.2f} against {best[name]:.2f} "
        f"for {baselines[name].idxmax()}"
        for name in ("rand", "jaccard")
    )
    yield claim.create_verdict(*dataset, result, (rule_means > best)[["rand", "jaccard"]].all())

    claim = Claim(
        "Section 3.1",
        "DS2L-SOM is very stable, whatever the clusters' shape.",
        f"Its stability is at least {MIN_SCORE} in each problem.",
    )
    stability = scores[scores["method"] == PUBLISHED_RULE].set_index("problem")["stability"]
    result = f"mean {stability.mean():.2f}, least {stability.min():.2f} on {stability.idxmin()}"
    yield claim.create_verdict(*dataset, result, stability.min() >= MIN_SCORE)


def _evaluate_dissimilarity(table: pd.DataFrame) -> Iterator[Verdict]:
    claim = Claim(
        "Table 1",
        "The density dissimilarity tells distributions apart better than distances do.",
        "Its Dunn index is the highest.",
    )
    for data, provenance, rows in iter_datasets(table):
        dunn = rows.set_index("measure")["dunn"]
        baselines = dunn.drop("density")
        result = f"{dunn['density']:.3g} against {baselines.max():.3g} for {baselines.idxmax()}"
        yield claim.create_verdict(data, provenance, result, dunn["density"] > baselines.max())


def _compare_with_labels(case: pd.Series, activities: pd.DataFrame) -> tuple[str, bool]:
    """Describe the number of `activities`, and return whether they match the labels one to one."""
    result = f"{case['found']} found for {case['observed']} in the labels"
    if pd.notna(case["adjusted_rand"]):
        result += f", adjusted Rand {case['adjusted_rand']:.2f}"
    return result, case["found"] == case["observed"] == activities["observed"].nunique()


def _evaluate_shop(dataset: _Dataset, case: pd.Series, sectors: pd.DataFrame) -> Iterator[Verdict]:
    paper = load_published_values("cabanes")["shop"]
    claim = Claim(
        "Figure 7",
        "The shop's sectors are found, though there are fewer readers.",
        "The sectors found match those of the labels one to one.",
        f"{paper['sectors']} sectors from {paper['readers']} readers",
    )
    yield claim.create_verdict(*dataset, *_compare_with_labels(case, sectors))

    hub, by_label = paper["hub"], sectors.groupby("observed")
    neighbours = by_label["neighbours"].max()
    claim = Claim(
        "Figure 7",
        f"The {hub} (S5) are the key sector of the customers' routes.",
        "No sector is joined by transitions to more others.",
        f"joined to {paper['hub_links']} of {paper['sectors'] - 1}",
    )
    link_count = neighbours.get(hub, 0)
    result = f"joined to {link_count} of {len(sectors) - 1}"
    yield claim.create_verdict(*dataset, result, link_count == neighbours.max())

    shares = by_label["share"].sum(min_count=1).dropna().sort_values()
    cold_spots = [name for name in paper["shares"] if name != hub]
    claim = Claim(
        "Section 4.2.3",
        f"The {hub} are the hot spot; {' and '.join(cold_spots)} are cold.",
        "Past the entrance, these have the greatest and the two least shares of time.",
        ", ".join(f"{name} {share:.0%}" for name, share in paper["shares"].items()),
    )
    result = ", ".join(f"{name} {shares.get(name, 0):.0%}" for name in paper["shares"])
    least_used = set(shares.index[: len(cold_spots)])
    holds = [*shares.index[-1:]] == [hub] and least_used == set(cold_spots)
    yield claim.create_verdict(*dataset, result, holds)


def _evaluate_entrance(dataset: _Dataset, sectors: pd.DataFrame, moves: pd.DataFrame) -> Verdict:
    first, second = load_published_values("cabanes")["shop"]["way_in"]
    claim = Claim(
        "Figure 7",
        f"Customers always go from the {first} (S1) to the {second} (S2).",
        f"At least {MIN_SCORE:.0%} of the moves out of the one lead to the other.",
    )
    observed = sectors.set_index("activity")["observed"]
    outgoing = moves[moves["activity"].map(observed) == first]
    shares = (
        outgoing["count"].groupby(outgoing["next"].map(observed)).sum() / outgoing["count"].sum()
    )
    result = ", ".join(f"{share:.0%} go to {name}" for name, share in shares.items())
    return claim.create_verdict(
        *dataset, result or "no such move", shares.get(second, 0) >= MIN_SCORE
    )


def _evaluate_colony(
    dataset: _Dataset, case: pd.Series, activities: pd.DataFrame
) -> Iterator[Verdict]:
    claim = Claim(
        "Section 4.3.3",
        "The ants' activities emerge with no labels.",
        "The activities found match those of the labels one to one.",
        f"{load_published_values('cabanes')['ants']['activities']} activities",
    )
    result, holds = _compare_with_labels(case, activities)
    yield claim.create_verdict(*dataset, result, holds if case["observed"] > 1 else None)

    claim = Claim(
        "Figure 12",
        "The colony first panics, then transports the brood, and last settles.",
        "The mean times of the activities that match these three are in this order. Exploring is "
        "left out, since the paper has it both before and after transport.",
    )
    largest = activities.sort_values("share").groupby("observed")["mean_hour"].last()
    hours = largest.reindex(ACTIVITY_ORDER)
    if hours.isna().any():
        result = f"no activity matches {' or '.join(hours.index[hours.isna()])}"
        yield claim.create_verdict(*dataset, result, False if case["observed"] > 1 else None)
    else:
        result = ", ".join(f"{name} at {hour:.1f} h" for name, hour in hours.items())
        yield claim.create_verdict(*dataset, result, hours.is_monotonic_increasing)


def _evaluate_transport(dataset: _Dataset, best: pd.Series) -> Iterator[Verdict]:
    paper = load_published_values("cabanes")["ants"]
    claim = Claim(
        "Table 2",
        "Transport comes out as one activity.",
        f"One activity holds at least {MIN_SCORE:.0%} of transport, and is mostly transport.",
        "all of it in A5",
    )
    result = (
        f"{best['of_transport']:.0%} of it in {best['activity']}, "
        f"which is {best['purity']:.0%} transport"
    )
    yield claim.create_verdict(
        *dataset, result, best["of_transport"] >= MIN_SCORE and best["purity"] > 0.5
    )
    claim = Claim(
        "Table 2",
        "Few ants show that activity without having been seen to transport.",
        f"They are under {paper['error']:.0%} of the workers.",
        f"{paper['false_transporters']} of {paper['workers']}",
    )
    result = f"{best['others']} of {best['workers']}"
    yield claim.create_verdict(*dataset, result, best["others"] < paper["error"] * best["workers"])
