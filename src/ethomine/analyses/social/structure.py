"""Measure the structure of one social group."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from ethomine.analyses.social import changes, dominance, network
from ethomine.analyses.social.associations import (
    ALL_TIME,
    SHORT_RECORD_NULL,
    AssociationSource,
    StayAssociations,
)
from ethomine.analyses.social.following import EventPairing
from ethomine.analyses.social.inference.scores import score_pairs
from ethomine.analyses.social.inference.segments import permute_segments, plan_segments
from ethomine.analyses.social.sources.recording import SocialGroup, SocialRecording
from ethomine.cooccurrence.timeline import count_starts
from ethomine.core.geometry import Floats
from ethomine.core.seeds import create_rng
from ethomine.core.times import from_seconds
from ethomine.storage.clean_table import find_column

MAX_COMPLETE_GROUP_SIZE = 500
"""Pair tables of larger groups omit the pairs that never met."""
MIN_ASSORTED_ANIMALS = 4
SHORT_RECORD_CAUTION = (
    "A record of under two days does not show each animal’s daily rhythm, so chance was estimated "
    "from adjacent times. A sharp rhythm that only some animals share can then look like an "
    "association."
)


class GroupStructure:
    """The results of one `group`.

    Attributes
    ----------
    tables
        Frames by table name. Pair tables have scores, which become p-values across all groups.
    maxima
        For each pair table, the highest score of each permutation.
    """

    def __init__(self, group: SocialGroup, recording: SocialRecording, seed: int) -> None:
        self._group, self._recording, self._config = group, recording, recording.config
        self._seed, self._count = seed, len(group.animals)
        self._individuals: dict[str, Any] = {}
        self._summary: dict[str, float] = {"animals": self._count}
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.maxima: dict[str, Floats] = {}
        self.null_model: str | None = None
        if group.associations and len(group.associations.starts):
            self._measure_associations(group.associations)
        if group.following and len(group.following.windows.start):
            counts = self._measure_pairing(group.following, "following", "leader", "follower")
            self._individuals |= {"led": counts.sum(axis=1), "followed": counts.sum(axis=0)}
        if group.displacement and len(group.displacement.windows.start):
            self._measure_pairing(group.displacement, "displacement", "loser", "winner")
            if self._summary["displacement_p_value"] <= self._config.alpha:
                self._measure_dominance(group.displacement.list_contests(), "displacements")
        if group.contests:
            self._measure_dominance(group.contests, "contests")
        individuals = pd.DataFrame({"animal": group.animals, **self._individuals})
        self.tables["individuals"].append(
            group.members.merge(individuals).assign(group_id=group.name)
        )
        self._add_rows("groups", [self._summary])

    def _create_rng(self, *names: str) -> np.random.Generator:
        return create_rng(self._seed, "social", self._group.name, *names)

    def _add_rows(self, table: str, rows: Any) -> None:
        self.tables[table].append(pd.DataFrame(rows).assign(session=self._group.name))

    def _measure_associations(self, source: AssociationSource) -> None:
        group, config, (first, second) = self._group, self._config, source.pairs
        totals = source.sum_pairs(ALL_TIME)
        if not (is_observed := totals.simple_ratio > 0).any():
            return
        index = totals.compute_index(config.index)
        null, self.null_model = source.simulate_null(config.permutations, self._create_rng("pairs"))
        scores, flat = (
            score_pairs(null, self._count, int(is_observed.sum())),
            first * self._count + second,
        )
        expected = source.compute_expected_index(scores.expected[flat], totals, config.index)
        columns = {
            "index": index,
            "expected": expected,
            "score": scores.score[flat],
            "habit_score": scores.habit_score[flat],
            "simple_ratio": totals.compute_index("simple_ratio"),
            "half_weight": totals.compute_index("half_weight"),
            "together": totals.together,
            "observed": totals.simple_ratio,
        }
        if group.is_cage is not None and isinstance(source, StayAssociations):
            windows = [np.array([span[1:]]) for span in group.phases]
            windows = windows or list(self._recording.list_days(source.starts).values())
            columns["sociability"] = source.compute_sociability(windows, group.is_cage)
        is_listed = is_observed & ((index > 0) | (self._count <= MAX_COMPLETE_GROUP_SIZE))
        names = {
            "animal": group.animals[first[is_listed]],
            "partner": group.animals[second[is_listed]],
        }
        self._add_rows("associations", names | {k: v[is_listed] for k, v in columns.items()})
        self.maxima["associations"] = scores.maxima
        if self.null_model == SHORT_RECORD_NULL:
            self._recording.cautions.add(SHORT_RECORD_CAUTION)
        self._summary |= {
            "mean_index": index[is_observed].mean(),
            "mean_expected": np.nan_to_num(expected[is_observed]).mean(),
            "association_p_value": scores.total_p_value,
        }
        weights = squareform(np.nan_to_num(index))
        self._measure_network(source, weights)
        self._measure_assortment(weights)
        periods = self._recording.list_periods(group, source.starts)
        if len(periods) > 1:
            strengths, comparisons = changes.compare_periods(source, periods, config.index)
            self._add_rows("changes", comparisons)
            for name, strength in strengths.items():
                self._add_rows(
                    "periods", {"period": name, "animal": group.animals, "strength": strength}
                )

    def _measure_network(self, source: AssociationSource, weights: Floats) -> None:
        labels = network.detect_communities(weights)
        blocks = changes.sum_blocks(source, ALL_TIME, changes.BOOTSTRAP_BLOCKS, self._config.index)
        stability = changes.estimate_stability(blocks, labels, self._create_rng("communities"))
        is_linked = weights.any(axis=1)
        self._individuals |= {
            "strength": weights.sum(axis=1),
            "degree": np.count_nonzero(weights, axis=1),
            "centrality": network.compute_eigenvector_centrality(weights),
            "community": labels + 1,
            "community_stability": stability,
        }
        self._summary |= {
            "communities": len(np.unique(labels[is_linked])),
            "modularity": network.compute_modularity(weights, labels),
            "community_stability": stability[is_linked].mean() if is_linked.any() else np.nan,
        }

    def _measure_assortment(self, weights: Floats) -> None:
        recording, config = self._recording, self._config
        names = config.assort_by
        if names is None and "sex" in recording.animals:
            names, recording.defaults["assort_by"] = ["sex"], "sex"
        if not names:
            return
        columns = list(recording.animals.columns)
        # An animal that is only a partner in these sessions has its attributes in another.
        is_own = recording.animals["session"].isin(self._group.members["session"])
        listed = pd.concat([recording.animals[is_own], recording.animals[~is_own]])
        attributes = (
            listed.drop_duplicates("animal").set_index("animal").reindex(self._group.animals)
        )
        within = [find_column(name, columns, "within") for name in config.within or ()]
        blocks = np.zeros(self._count, np.int64)
        if within := [name for name in within if name in attributes]:
            blocks = attributes.groupby(within, dropna=False).ngroup().to_numpy()
        for name in names:
            values = attributes[find_column(name, list(attributes.columns), "assort_by")]
            rows = np.flatnonzero(values.notna() & weights.any(axis=1))
            own, values = weights[np.ix_(rows, rows)], values.iloc[rows]
            if len(rows) >= MIN_ASSORTED_ANIMALS and values.nunique() > 1 and own.any():
                rng = self._create_rng("assortment", name)
                result = network.estimate_assortment(
                    own, values, blocks[rows], config.permutations, rng
                )
                row = dict(zip(["assortativity", "expected", "p_value"], result, strict=True))
                self._add_rows("assortment", [{"attribute": name, "animals": len(rows), **row}])

    def _measure_pairing(
        self, pairing: EventPairing, name: str, role: str, other_role: str
    ) -> Floats:
        """Test who enters whose windows, and return the counts with the windows' owners in rows."""
        group, count = self._group, self._count
        counts = count_starts(*pairing, (count, count))
        np.fill_diagonal(counts, 0)
        null = permute_segments(
            *pairing,
            group.observed,
            count_starts,
            plan_segments(group.observed, pairing.windows.start, group.phase_edges),
            animal_count=count,
            permutations=self._config.permutations,
            rng=self._create_rng(name),
        )
        scores = score_pairs(null, count, pair_count=0)
        is_listed = (counts + counts.T > 0) | (count <= MAX_COMPLETE_GROUP_SIZE)
        first, second = np.nonzero(is_listed & ~np.eye(count, dtype=bool))
        table = "following" if name == "following" else "displacements"
        rows = {
            role: group.animals[first],
            other_role: group.animals[second],
            "count": counts[first, second],
            "reverse_count": counts[second, first],
            "expected": scores.expected[first * count + second],
            "habit_score": scores.habit_score[first * count + second],
        }
        self._add_rows(table, rows)
        self.maxima[table] = scores.maxima
        self._summary |= {
            name: counts.sum(),
            f"{name}_expected": scores.expected.sum(),
            f"{name}_p_value": scores.total_p_value,
        }
        return counts

    def _measure_dominance(self, contests: dominance.Contests, source: str) -> None:
        animals, config = self._group.animals, self._config
        wins = contests.tabulate_wins(self._count)
        if not wins.any():
            return
        has_contest = (wins + wins.T).any(axis=1)
        # A matrix states who belongs to the group. Other data only shows who had a contest.
        members = np.flatnonzero(has_contest | (not contests.is_ordered))
        summary = dominance.summarise_hierarchy(
            wins[np.ix_(members, members)], config.permutations, self._create_rng("hierarchy")
        )
        sizes = {
            "source": source,
            "animals": len(members),
            "contests": wins.sum(),
            "draws": contests.weight[contests.is_draw].sum(),
            "has_enough_contests": wins.sum() >= dominance.MIN_CONTESTS_PER_ANIMAL * len(members),
        }
        self._add_rows("hierarchy", [summary | sizes])
        winner, loser = np.nonzero(wins)
        self._add_rows(
            "wins",
            {"winner": animals[winner], "loser": animals[loser], "count": wins[winner, loser]},
        )
        elo, history = dominance.compute_elo_ratings(
            contests, self._count, config.elo_k, self._create_rng("elo")
        )
        self._individuals |= dominance.estimate_ranks(
            wins, config.permutations, self._create_rng("ranks")
        )
        self._individuals |= {
            "wins": wins.sum(axis=1),
            "losses": wins.sum(axis=0),
            "elo": np.where(has_contest, elo, np.nan),
        }
        if len(history):
            ratings = {
                "animal": animals[np.column_stack([contests.winner, contests.loser]).ravel()],
                "elo": history.ravel(),
                "time": from_seconds(contests.time.repeat(2), self._recording.table.time_type),
                "contest": np.arange(history.size) // 2 + 1,
            }
            self._add_rows("ratings", ratings)
