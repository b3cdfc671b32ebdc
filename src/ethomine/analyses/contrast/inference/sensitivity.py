"""Test whether each finding persists under other cuts and steps."""

from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.discretisation.timing import MIN_STEP_INTERVALS
from ethomine.analyses.contrast.inference.findings import count_occurrences
from ethomine.analyses.contrast.inference.pipeline import run_study_tests
from ethomine.analyses.contrast.mining.miners import SequenceMiner, create_miner
from ethomine.analyses.contrast.mining.search import PatternList
from ethomine.analyses.contrast.schemas import SENSITIVITY, DiscretisationMetadata, Measure
from ethomine.core.errors import EthomineError
from ethomine.core.units import Quantity, format_duration

CUT_SHIFT = 0.2
MIN_WEAKER_Z = 2.0


def check_sensitivity(
    metadata: DiscretisationMetadata,
    patterns: pd.DataFrame,
    config: Contrast,
    discretise: Callable[[Contrast, SymbolDataset, float], None],
    directory: Path,
    seed: int,
) -> pd.DataFrame:
    """Repeat the analysis for each variant, in the scratch `directory`, and retest each finding.

    A finding `holds` if it is significant among all the variant's candidates. It is `weaker` if the
    same group still leads by two standard errors, and otherwise `lost`. At another step, each run
    of its symbols keeps its duration as nearly as possible.
    """
    findings, rows = patterns[patterns["significant"]], []
    for name, variant, shift, ratio in _iter_variants(metadata, config) if len(findings) else ():
        data = SymbolDataset(directory / f"{name}.symbols", directory / f"{name}.sequences")
        try:
            discretise(variant, data, shift)
        except EthomineError:  # Such as a step that leaves too few sequences.
            continue
        for finding, *values in _retest_findings(data, findings, variant, ratio, seed):
            rows.append((finding, findings.at[finding, "pattern"], name, *values))
    return pd.DataFrame(rows, columns=list(SENSITIVITY.columns))


def _iter_variants(
    metadata: DiscretisationMetadata, config: Contrast
) -> Iterator[tuple[str, Contrast, float, float]]:
    """Yield each variant's name, configuration, shift of the cuts, and steps per original step."""
    if any(variable.cut_method for variable in metadata.variables):
        yield "lower cuts", config, -CUT_SHIFT, 1
        yield "higher cuts", config, CUT_SHIFT, 1
    min_step = MIN_STEP_INTERVALS * (metadata.sampling_interval or 0)
    for ratio in (2, 0.5):
        if metadata.step and (seconds := metadata.step / ratio) >= min_step:
            length = config.length and tuple(max(1, round(n * ratio)) for n in config.length)
            step = Quantity(seconds, "time", format_duration(seconds))
            variant = config.model_copy(update={"step": step, "length": length})
            yield f"step of {step}", variant, 0, ratio


def _retest_findings(
    data: SymbolDataset, findings: pd.DataFrame, config: Contrast, ratio: float, seed: int
) -> Iterator[tuple]:
    miner = create_miner(data.corpus, config.skip)
    mined, alphabet = miner.mine_patterns(data.build_search(config)), set(data.corpus.alphabet)
    encoded = {
        index: data.corpus.encode_pattern(
            _scale_runs(symbols, ratio) if measure == Measure.PRESENCE else symbols
        )
        for index, symbols, measure in findings[["symbols", "measure"]].itertuples()
        if alphabet.issuperset(symbols)
    }
    added = [index for index in encoded if findings.at[index, "measure"] == Measure.PRESENCE]
    patterns = _append_patterns(mined.select_candidates(), [encoded[i] for i in added], miner)
    for test in run_study_tests(data, patterns, mined.limits[0], config, seed):
        names, result = test.comparison.group_names, test.result
        for index, finding in findings[findings["group"].isin(names)].iterrows():
            if (
                test.comparison.get_other_name(group := names.index(finding["group"]))
                != finding["other"]
            ):
                continue
            feature = (
                test.find_feature(finding["measure"], encoded[index]) if index in encoded else None
            )
            if index in added:
                feature = len(result.z) - len(added) + added.index(index)
            if feature is None:
                yield index, "lost", np.nan, np.nan, np.nan, 1
                continue
            z, p_value = (
                test.comparison.get_sign(group) * result.z[feature],
                result.p_value[feature],
            )
            if test.groups[feature] != group or z * finding["z"] <= 0:
                z, p_value = np.nan, 1
            verdict = "weaker" if abs(z) >= MIN_WEAKER_Z else "lost"
            counts = count_occurrences(test, miner, feature, group)
            shares = counts["share"], counts["share_other"]
            yield index, "holds" if p_value <= config.alpha else verdict, *shares, z, p_value


def _scale_runs(symbols: list[str], ratio: float) -> list[str]:
    runs = [[symbol] * max(1, int(len(list(run)) * ratio)) for symbol, run in groupby(symbols)]
    return [symbol for run in runs for symbol in run]


def _append_patterns(
    patterns: PatternList, added: list[np.ndarray], miner: SequenceMiner
) -> PatternList:
    codes = np.concatenate([patterns.codes, *added])
    ends = len(patterns.codes) + np.cumsum([0, *map(len, added)])
    bits = np.vstack([patterns.bits, miner.find_presence(codes, ends)])
    return PatternList(codes, np.append(patterns.offsets, ends[1:]), bits)
