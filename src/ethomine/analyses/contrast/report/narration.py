"""The sentences that state the findings and methods of a contrast."""

import re
from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.schemas import (
    ComparisonSummary,
    DiscretisationMetadata,
    Measure,
    PatternTestMetadata,
)
from ethomine.core.units import format_duration
from ethomine.report.formatting import (
    format_count,
    format_number,
    format_p_value,
)
from ethomine.stats.design import REST

MAX_LISTED_RUNS = 4
MAX_DETECTABLE_RATIO = 2
"""A difference of twice the mean is the largest that two equally large groups can have."""
_RATE_SUBJECTS = {
    Measure.BOUT_RATE: "bouts of “{}”",
    Measure.TRANSITION_RATE: "the transition “{}”",
    Measure.TRANSITION_EXCESS: "the transition “{}”, beyond what its two bouts predict",
    Measure.MOTIF_RATE: "the series “{}”",
}
_DETECTABLE_SUBJECTS: dict[str, str] = {
    Measure.TIME_SHARE: "the share of a typical behaviour",
    Measure.BOUT_RATE: "the rate of a typical behaviour",
    Measure.TRANSITION_RATE: "the rate of a typical transition",
}
BOOLEAN_NAMES = ("true", "false", "yes", "no")
SAKUMA_REFERENCE = (
    "Sakuma et al. (2018). Finding discriminative animal behaviors from sequential bio-logging "
    "trajectory data."
)


class ContrastNarrator:
    """Formats the results of one contrast. `noun` names a sequence, and `unit` a replicate."""

    def __init__(self, metadata: DiscretisationMetadata, config: Contrast, is_trend: bool) -> None:
        self.is_trend = is_trend
        self.metadata, self.config, self.noun = metadata, config, metadata.sequence_noun
        is_anonymous = metadata.replicate == "animal" and not metadata.has_animal_ids
        self.unit = self.noun if is_anonymous else metadata.replicate
        self._defined_phrases: set[str] = set()

    def list_phrases(self, symbol: str) -> list[str]:
        """Return the phrase for each variable of `symbol`, such as "far from the coast"."""
        levels = zip(self.metadata.variables, self.metadata.alphabet[symbol], strict=True)
        return [variable.phrases[level] for variable, level in levels]

    def describe_pattern(self, symbols: list[str], measure: str) -> str:
        """Return, for example, "slow, then fast for 11 min or more, all near the coast"."""
        runs = [(self.list_phrases(symbol), len(list(run))) for symbol, run in groupby(symbols)]
        phrases = runs[0][0] if len(runs) > 1 else []
        common = [phrase for phrase in phrases if all(phrase in run for run, _ in runs)]
        states = [(" and ".join(part for part in run if part not in common), n) for run, n in runs]
        step = self.metadata.step if measure == Measure.PRESENCE else None
        if len(runs) > MAX_LISTED_RUNS and (step or len(dict(states)) == 2):
            duration = f" in {format_duration(len(symbols) * step)}" if step else ""
            text = f"{len(runs) - 1} switches{duration} between "
            text += " and ".join(f"“{state}”" for state in dict(states))
        elif step:
            parts = [f"{state} for {format_duration(n * step)}" for state, n in states]
            for edge in {0, len(parts) - 1}:  # The pattern holds only a part of these two bouts.
                parts[edge] = f"{parts[edge]} or more" if states[edge][1] > 1 else states[edge][0]
            text = ", then ".join(parts)
        else:
            text = ", then ".join(f"{state} {n} times" if n > 1 else state for state, n in states)
        return f"{text}, all {' and '.join(common)}" if common else text

    def define_levels(self, text: str) -> str:
        """State the range of each level that `text` mentions, unless an earlier call did."""
        ranges = {
            phrase: level_range
            for variable in self.metadata.variables
            if variable.cuts is not None
            for phrase, level_range in zip(variable.phrases, variable.ranges, strict=True)
            if phrase not in self._defined_phrases
            and re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text)
        }
        self._defined_phrases |= set(ranges)
        definitions = "; ".join(f"“{phrase}” is {ranges[phrase]}" for phrase in ranges)
        return f"Here {definitions}." if ranges else ""

    def format_group(self, name: str) -> str:
        """Format a group's `name` for a sentence: "male", but "year 2019"."""
        is_word = len(name) > 1 and name[0].isalpha() and name.casefold() not in BOOLEAN_NAMES
        return name if is_word else f"{self.metadata.compare} {name}"

    def _format_groups(self, row: pd.Series) -> tuple[str, str]:
        other = "the others" if row["other"] == REST else self.format_group(row["other"])
        return self.format_group(row["group"]), other

    def _format_comparison(self, comparison: ComparisonSummary) -> str:
        if self.is_trend:
            count = format_count(
                sum(comparison.unit_counts),
                "observation" if comparison.paired_unit_count else self.unit,
            )
            return f"with {self.metadata.compare} ({count})"
        return "between " + " and ".join(
            f"{self.format_group(name)} ({format_count(count, self.unit)})"
            for name, count in zip(comparison.groups, comparison.unit_counts, strict=True)
        )

    def describe_omnibus(
        self, comparisons: list[ComparisonSummary], p_value: float
    ) -> tuple[str, str | None]:
        """Answer whether the groups differ at all, with a caveat if no single pattern agrees."""
        is_significant, comparison = p_value <= self.config.alpha, comparisons[0]
        subject = self._format_comparison(comparison)
        if len(comparisons) > 1:
            names = [
                self.format_group(c.groups[0])
                for c in comparisons
                if (c.omnibus_p_value or 1) <= self.config.alpha
            ]
            reference = self.format_group(comparison.groups[1])
            subject = f"between {reference} and {', '.join(names) or 'any other group'}"
        verb = "changes" if self.is_trend else "differs"
        claim = verb if is_significant else f"does not clearly {verb[:-1]}"
        adjusted = f", allowing for {' and '.join(self.metadata.covariates)}" * bool(
            self.metadata.covariates
        )
        text = f"Overall, behaviour {claim} {subject}{adjusted}: {format_p_value(p_value)}."
        if is_significant == any(comparison.significant_count for comparison in comparisons):
            return text, None
        if is_significant:
            return (
                text,
                "The difference is spread over several behaviours: no pattern is "
                "significant alone.",
            )
        return text, (
            "This test mostly weighs changes across all behaviours. A single pattern can still "
            "stand out, as below, and is then weaker evidence than if both tests agreed."
        )

    def _format_effect(self, row: pd.Series, scale: float, unit: str) -> str:
        """Format the interval and p-value of a difference, or of a slope, in `unit`."""
        columns = ["difference", "difference_low", "difference_high"]
        estimate, low, high = (format_number(scale * value) for value in row[columns])
        level, p_value = f"{100 * (1 - self.config.alpha):g}%", format_p_value(row["p_value"])
        if self.is_trend:
            slope = f"{estimate}{unit} for each unit of {self.metadata.compare}"
            return f"slope {slope}, {level} interval {low} to {high}; {p_value}"
        return f"{level} interval of the difference {low} to {high}{unit}; {p_value}"

    def describe_finding(self, row: pd.Series) -> str:
        """State one pattern with its effect and interval."""
        (group, other), words = self._format_groups(row), row["words"]
        if row["measure"] == Measure.PRESENCE:
            shares = row[["share", "share_other"]]
            return (
                f"{_capitalise_sentence(words)}: in {shares.iloc[0]:.0%} of {group} {self.noun}s, "
                f"against {shares.iloc[1]:.0%} for {other} "
                f"({self._format_effect(row, 100, ' points')})."
            )
        if row["measure"] == Measure.TIME_SHARE:
            values = (f"{format_number(100 * value)}%" for value in row[["value", "value_other"]])
            subject, unit, effect = (
                f"{row['unit']} “{words}”",
                "",
                self._format_effect(row, 100, " points"),
            )
        else:
            values = (format_number(value) for value in row[["value", "value_other"]])
            unit = f" {row['unit']}"
            subject, effect = (
                words if "“" in words else _RATE_SUBJECTS[row["measure"]].format(words),
                self._format_effect(row, 1, unit),
            )
        value, value_other = values
        return (
            f"{_capitalise_sentence(subject)}: {value}{unit} for {group}, against {value_other} "
            f"for {other} ({effect})."
        )

    def describe_excess(self, row: pd.Series) -> str:
        """State whether a finding is more than a consequence of its parts, if it has any."""
        if pd.isna(row["beyond_parts"]) or row["measure"] == Measure.TRANSITION_EXCESS:
            return ""
        parts = "its bouts and transitions"
        if len(row["symbols"]) == len(set(row["symbols"])) == 2:
            parts = " and ".join(f"“{' and '.join(self.list_phrases(s))}”" for s in row["symbols"])
        p_value = format_p_value(row["excess_p_value"])
        if row["beyond_parts"]:
            return f"That is a larger difference than the rates of {parts} explain ({p_value})."
        return f"The rates of {parts} may explain it ({p_value} for a further difference)."

    def describe_measure(self, row: pd.Series) -> str:
        """State one plain measure with its effect and interval."""
        unit = row["unit"] if row["unit"] in ("", "%") else f" {row['unit']}"
        group, other = self._format_groups(row)
        mean, mean_other = map(format_number, row[["mean", "mean_other"]])
        return (
            f"{_capitalise_sentence(row['measure'])}{f', {row["phase"]}' if row['phase'] else ''}: "
            f"{mean}{unit} for {group}, against {mean_other}{unit} for {other} "
            f"({self._format_effect(row, 1, ' points' if unit == '%' else unit)})."
        )

    def describe_null_result(self, comparison: ComparisonSummary) -> tuple[str, str]:
        """State that `comparison` has no significant pattern, with a caveat on its power."""
        verb = "changes" if self.is_trend else "differs"
        text = f"No pattern {verb} significantly {self._format_comparison(comparison)}."
        if comparison.min_p_value > self.config.alpha:
            return text, (
                f"None could: with so few {self.unit}s or permutations the p-value cannot fall "
                "below "
                f"{comparison.min_p_value:.2g}. For p < 0.05, two groups need at least 7 in all, "
                "or 6 that are each seen in both."
            )
        if not comparison.candidate_count:
            return text, (
                "Nothing could be tested: each pattern is too rare, or in every sequence. Check "
                "`symbols`, `length` and `min_support`."
            )
        sizes = [
            f"{ratio:.0%} of the mean in {_DETECTABLE_SUBJECTS[measure]}"
            for measure, ratio in comparison.detectable_ratios.items()
            if ratio < MAX_DETECTABLE_RATIO
        ]
        if comparison.detectable_difference < 1:
            points = f"{100 * comparison.detectable_difference:.0f} points"
            sizes.append(f"{points} in the share of {self.noun}s that show a common pattern")
        if not sizes:
            return text, (
                "That is weak evidence of no difference: this sample could miss even a pattern "
                "that one group always shows and the other never."
            )
        halves = f" between the high and low halves of {self.metadata.compare}" * self.is_trend
        return text, (
            f"This sample had about an 80% chance to detect a difference{halves} of "
            f"{', or '.join(sizes)}. Smaller differences may well exist."
        )

    def describe_methods(self, test: PatternTestMetadata) -> Iterator[str]:
        """Yield the sentences of the methods paragraph."""
        metadata, config, noun, unit = self.metadata, self.config, self.noun, self.unit
        yield from self._describe_preparation()
        variables = "; ".join(
            levels.label
            + f" ({', '.join(levels.ranges)}; {levels.cut_method})" * bool(levels.cut_method)
            for levels in metadata.variables
        )
        yield f"Each {'step' if metadata.step else 'element'} became a symbol of {variables}."
        gapped = f"patterns (up to {config.skip} symbols skipped between two)"
        scheme = f"shuffling {metadata.compare} among {unit}s"
        if any(comparison.paired_unit_count for comparison in test.comparisons):
            scheme += f" seen in one group, and within each {unit} seen in several"
        if metadata.within:
            scheme += f", inside each {' and '.join(metadata.within)}"
        if len(test.comparisons) > 1:
            scheme += f" and multiplied by the {len(test.comparisons)} comparisons"
        min_support, min_length, max_length = test.limits
        exposure = "observed hour" if metadata.has_known_time else "100 symbols"
        yield (
            f"Following Sakuma et al. (2018), {gapped if config.skip else 'contiguous patterns'} "
            f"were ranked by the difference in the number of {noun}s that show them between levels "
            f"of {metadata.compare}. Features were chosen for testing blind to the groups, and "
            f"measured for each {unit}: the share of each symbol; the rates per {exposure} of "
            "bouts, "
            "transitions and longer series of bouts; each transition's excess over what its two "
            f"bouts predict; and the presence of patterns of {min_length} to {max_length} symbols "
            f"shown by {min_support} or more {noun}s, adjusted for {noun} length."
        )
        predictor = f"a linear trend in {metadata.compare}" if self.is_trend else metadata.compare
        adjusted = f", adjusted for {' and '.join(metadata.covariates)}" * bool(metadata.covariates)
        yield (
            f"Each feature was regressed on {predictor}{adjusted}. Family-wise p-values and "
            "simultaneous intervals come from the largest standardised coefficient of each kind of "
            f"feature in {config.permutations:,} permutations, {scheme}. The overall test combined "
            "the strongest feature with the Euclidean distance between groups in the rates and "
            "durations of bouts and the rates of transitions."
        )
        if any(comparison.is_cropped for comparison in test.comparisons):
            has_drift = any(comparison.has_drift for comparison in test.comparisons)
            yield (
                "The groups' records differed in duration, so a "
                f"difference{' in presence' * (not has_drift)} "
                "had to hold both in whole records and in their beginnings, cropped to "
                "matching durations."
            )
        yield (
            "Of patterns that overlap or differ only in durations, the simplest that carries the "
            "effect is reported. Plain measures were tested in the same way, as a family of "
            "their own."
        )

    def _describe_preparation(self) -> Iterator[str]:
        step, max_gap = self.metadata.step, self.metadata.max_gap
        if trips := self.config.trips:
            duration = f" for at least {trips.min_duration}" if trips.min_duration else ""
            unfinished = "left out" if trips.unfinished == "drop" else "kept"
            yield (
                f"A trip was a stay over {trips.radius} from the colony{duration}; trips whose "
                f"departure or return was not recorded were {unfinished}."
            )
        elif stretch := self.config.stretch or self.metadata.defaults.get("stretch"):
            if self.metadata.compare == "phase":
                yield f"Records were divided at each change of phase, and at least every {stretch}."
            else:
                yield f"Records were divided into stretches of {stretch}."
        if step and max_gap and self.metadata.kind == "tracks":
            yield (
                f"Tracks were interpolated to a step of {format_duration(step)}, never across a "
                f"gap of over {format_duration(max_gap)}."
            )
        elif step:
            yield f"Bouts were sampled every {format_duration(step)}."
        if self.config.crop:
            yield f"Only the first {self.config.crop} of each {self.noun} was used."


def _capitalise_sentence(text: str) -> str:
    return text[:1].upper() + text[1:] if text.split(" ")[0].islower() else text
