"""The findings of a social analysis, in sentences."""

import pandas as pd

from ethomine.analyses.social.dominance import MAX_TESTED_ANIMALS, MIN_CONTESTS_PER_ANIMAL
from ethomine.analyses.social.pipeline import SocialResults
from ethomine.core.errors import format_name_list
from ethomine.report.formatting import format_count, format_number, format_p_value
from ethomine.report.section import Section

MIN_MODULARITY, MIN_STABILITY = 0.1, 0.7
"""Communities are a finding only if they reach both."""
HIERARCHY_INDICES = {
    "linearity": "linearity h′",
    "steepness": "steepness",
    "transitivity": "triangle transitivity",
}


def _format_session(name: str) -> str:
    return f" in {name}" if name else ""


def _format_range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2f}" for value in (values.min(), values.max())))


def _select_significant_groups(groups: pd.DataFrame, name: str, alpha: float) -> pd.DataFrame:
    p_values = groups[f"{name}_p_value"]
    return groups[p_values * p_values.count() <= alpha]


def add_association_findings(section: Section, results: SocialResults, alpha: float) -> None:
    """State the preferred pairs, the group's cohesion, its communities, assortment and change."""
    pairs, groups = results["associations"], results["groups"]
    significant = pairs[pairs["p_value"] <= alpha]
    definition = f"Association means {results.metadata.definitions['association']}."
    if len(significant):
        top = significant.loc[[(significant["index"] - significant["expected"]).idxmax()]].iloc[0]
        section.add_finding(
            f"Preferred associates: {len(significant):,} of {format_count(len(pairs), 'pair')}. "
            f"The largest excess is that of {top['animal']} and {top['partner']}"
            f"{_format_session(top['session'])}, with an association index of "
            f"{format_number(top['index'])} where their own habits predict "
            f"{format_number(top['expected'])} (family-wise {format_p_value(top['p_value'])}).",
            definition,
        )
    else:
        section.add_finding(
            f"No preferred associates were found among {format_count(len(pairs), 'pair')}: none "
            "is together more than its own habits and the rest of its group explain.",
            definition,
        )
    if len(cohesive := _select_significant_groups(groups, "association", alpha)):
        scope = (
            f"In {len(cohesive)} of {len(groups)} groups, animals"
            if len(groups) > 1
            else "The animals"
        )
        section.add_finding(
            f"{scope} are together more than their own habits predict: the mean index is "
            f"{format_number(cohesive['mean_index'].mean())} against "
            f"{format_number(cohesive['mean_expected'].mean())}, and "
            f"{format_count((pairs['habit_p_value'] <= alpha).sum(), 'pair')} would be "
            "significant if the rest of the group were ignored.",
            "Events that affect all animals at once, such as weather, can also cause this.",
        )
    is_divided = (groups["modularity"] >= MIN_MODULARITY) & (
        groups["community_stability"] >= MIN_STABILITY
    )
    if is_divided.any():
        top = groups[is_divided].nlargest(1, "modularity").iloc[0]
        section.add_finding(
            f"The network{_format_session(top['session'])} has {top['communities']:.0f} stable "
            f"communities (modularity {top['modularity']:.2f}, bootstrap stability "
            f"{top['community_stability']:.2f})."
            + f" In all, {is_divided.sum()} of {len(groups)} groups are divided."
            * (len(groups) > 1),
            "Communities describe who is together, for whatever reason, including a shared place.",
        )
    for attribute, rows in results["assortment"].groupby("attribute"):
        top = rows.nsmallest(1, "p_value").iloc[0]
        scope = _format_session(top["session"]) if top["p_value"] <= alpha else ""
        direction = "similar" if top["assortativity"] > top["expected"] else "different"
        verdict = (
            f"Animals associate with others of {direction}"
            if top["p_value"] <= alpha
            else "There is no evidence of assortment by"
        )
        section.add_finding(
            f"{verdict} {attribute}{scope} "
            f"(assortativity {top['assortativity']:.3f} against {top['expected']:.3f} by chance, "
            f"{format_p_value(top['p_value'])})."
        )
    if len(changes := results["changes"]):
        changed = changes[changes["p_value"] <= alpha]
        top = (changed if len(changed) else changes).nsmallest(1, "correlation").iloc[0]
        verdict = (
            f"The network changes in {len(changed)} of {format_count(len(changes), 'comparison')}"
            if len(changed)
            else "No change of the network between periods was detected"
        )
        section.add_finding(
            f"{verdict}. It differs most between “{top['period']}” and “{top['other_period']}”"
            f"{_format_session(top['session'])}: the indices correlate at "
            f"{top['correlation']:.2f}, against {top['expected']:.2f} without change "
            f"({format_p_value(top['p_value'])})."
        )


def add_directed_findings(section: Section, results: SocialResults, alpha: float) -> None:
    """State who follows, and who displaces, whom."""
    for table, name, verb in (
        ("following", "following", "follows"),
        ("displacements", "displacement", "displaces"),
    ):
        if (rows := results[table]).empty:
            continue
        significant = rows[rows["p_value"] <= alpha]
        if len(significant):
            top = significant.loc[[(significant["count"] - significant["expected"]).idxmax()]].iloc[
                0
            ]
            text = (
                f"One animal {verb} the other in {format_count(len(significant), 'pair')}. Most "
                f"clearly, {top.iloc[2]} {verb} {top.iloc[1]}{_format_session(top['session'])} "
                f"{top['count']:,.0f} times, against {format_number(top['expected'])} expected and "
                f"{top['reverse_count']:,.0f} in reverse "
                f"(family-wise {format_p_value(top['p_value'])})."
            )
        else:
            text = f"No animal {verb} another more than by chance and more than in reverse."
        if len(groups := _select_significant_groups(results["groups"], name, alpha)):
            scope = f" of {format_count(len(groups), 'group')}" * (len(results["groups"]) > 1)
            text += (
                f" Over all pairs{scope}, {name} occurs {groups[name].sum():,.0f} times against "
                f"{groups[f'{name}_expected'].sum():,.0f} expected."
            )
        section.add_finding(
            text, f"{name.capitalize()} means {results.metadata.definitions[name]}."
        )


def add_dominance_findings(section: Section, results: SocialResults, alpha: float) -> None:
    """State the form of each hierarchy, who is at its top, and whether contests are too few."""
    hierarchy = results["hierarchy"]
    is_inferred = hierarchy["source"].iloc[0] == "displacements"
    caveat = (
        "The contests are displacements inferred from reads, and some will be coincidences."
        if is_inferred
        else f"A contest is {results.metadata.definitions['contest']}."
    )
    clauses, noun = [], "displacement" if is_inferred else "contest"
    for name, label in HIERARCHY_INDICES.items():
        if len(rows := hierarchy.dropna(subset=name)):
            p_values = rows[f"{name}_p_value"].dropna()
            test = f"significant in {(p_values <= alpha).sum()} of {len(p_values)}"
            test = (
                format_p_value(p_values.iloc[0]) if len(hierarchy) == len(p_values) == 1 else test
            )
            clauses.append(
                f"{label} is {_format_range(rows[name])}" + f" ({test})" * bool(len(p_values))
            )
    scope = (
        f"the animals of {len(hierarchy)} groups"
        if len(hierarchy) > 1
        else f"{hierarchy['animals'].iloc[0]} animals"
    )
    contests = format_count(round(hierarchy["contests"].sum()), noun)
    section.add_finding(f"From {contests} among {scope}: {'; '.join(clauses)}.", caveat)
    is_steep = (hierarchy["steepness_p_value"] <= alpha) & hierarchy["has_enough_contests"]
    animals = results["individuals"].drop_duplicates(["group_id", "animal"])
    top = animals[(animals["rank"] == 1) & animals["group_id"].isin(hierarchy["session"][is_steep])]
    if len(top):
        names = [
            f"{name} (rank {'1' if high == 1 else f'1 to {high:.0f}'})"
            for name, high in top[["animal", "rank_high"]].to_numpy()
        ]
        section.add_finding(
            f"Highest by David’s score, with the 95% interval of the rank: "
            f"{format_name_list(names, 4)}."
        )
    if len(sparse := hierarchy[~hierarchy["has_enough_contests"]]):
        scope = f" in {format_name_list(sparse['session'], 5)}" * (len(hierarchy) > 1)
        advice = " If the sessions observe one group, set pool_sessions: true." * bool(
            animals["animal"].duplicated().any()
        )
        section.add_caution(
            f"There are too few {noun}s for reliable ranks{scope}: at most "
            f"{(sparse['contests'] / sparse['animals']).max():.1f} for each animal, where "
            f"{MIN_CONTESTS_PER_ANIMAL} are needed.{advice}"
        )
    if (hierarchy["animals"] > MAX_TESTED_ANIMALS).any():
        section.add_caution(
            f"Hierarchies of over {MAX_TESTED_ANIMALS} animals have no p-values or rank intervals."
        )
