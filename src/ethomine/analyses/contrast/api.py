"""Frequent and discriminative patterns of symbol sequences, for notebooks."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ethomine.analyses.contrast.mining.contiguous import ContiguousMiner
from ethomine.analyses.contrast.mining.corpus import SEPARATOR, Corpus
from ethomine.analyses.contrast.mining.search import SymbolPatternSearch
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.units import resolve_support_count


def frequent_patterns(
    sequences: Iterable[Any], min_support: int | str = 2, length: Sequence[int] | None = None
) -> pd.DataFrame:
    """List every contiguous pattern that occurs in at least `min_support` sequences.

    Parameters
    ----------
    sequences
        Lists or arrays of symbols. Strings are split at spaces, or if none has any, into
        characters. No pattern spans a missing symbol (None or NaN).
    min_support
        The minimum number of sequences, or a percentage such as ``"10%"``.
    length
        The minimum and maximum number of symbols in a pattern. By default any.

    Returns
    -------
    pandas.DataFrame
        ``symbols`` (a read-only array, as pandas also gives for a list in Parquet) and ``support``
        (the number of sequences that contain it).

    Examples
    --------
    >>> frequent_patterns(["e a d f", "a d e a", "e a b f b d c"], min_support=2, length=(2, 9))
      symbols  support
    0  [a, d]        2
    1  [e, a]        3
    """
    corpus = Corpus.from_sequences(sequences)
    min_count = resolve_support_count(min_support, len(corpus))
    length_range = _validate_length(length) or (1, len(corpus.text))
    patterns, support = ContiguousMiner(corpus).list_frequent_patterns(min_count, *length_range)
    return pd.DataFrame({"symbols": patterns, "support": support})


def contrast_patterns(
    sequences: Iterable[Any],
    groups: ArrayLike,
    animals: ArrayLike | None = None,
    *,
    within: ArrayLike | None = None,
    covariates: pd.DataFrame | Mapping[str, ArrayLike] | ArrayLike | None = None,
    durations: Iterable[ArrayLike] | None = None,
    trend: bool | None = None,
    reference: Any = None,
    length: Sequence[int] | None = None,
    min_support: int | str | None = None,
    skip: int = 0,
    top: int = 10,
    permutations: int = 1999,
    alpha: float = 0.05,
    seed: int = 1,
) -> pd.DataFrame:
    """Find distinct patterns that one group shows more than the others, with family-wise p-values.

    The test covers shares, rates and presence together, and permutes whole animals.
    Arguments that are pandas Series are aligned by index, and all others by position.

    Parameters
    ----------
    sequences
        As for `frequent_patterns`.
    groups
        Each sequence's group, or a number such as its dose. Those with none are left out.
    animals
        Each sequence's animal, or its replicate such as a cage. An animal that is in several groups
        is compared with itself. Without this, sequences are taken as independent: repeated trips of
        one animal then give false findings.
    within
        Each sequence's year, site or batch, to compare only inside one.
    covariates
        Columns to adjust for, such as batch and mass, with a row for each sequence.
    durations
        For each sequence, the seconds that each of its symbols lasts. Without them, rates are per
        100 symbols, and ``rate`` is missing.
    trend, reference, length, min_support, skip, top, permutations, alpha, seed
        As the keys of a study.

    Returns
    -------
    pandas.DataFrame
        As ``patterns.parquet``, the strongest first. Only rows marked ``significant`` are findings.
        ``attrs["omnibus"]`` holds the ``statistic`` and ``p_value`` of the overall test.

    Examples
    --------
    >>> sequences = ["rest fly dive fly"] * 6 + ["rest fly rest fly"] * 6
    >>> patterns = contrast_patterns(sequences, ["male"] * 6 + ["female"] * 6)
    >>> patterns.query("pattern == 'dive'")[["group", "measure", "value", "significant"]]
      group     measure  value  significant
    0  male  time share   0.25         True
    """
    from ethomine.analyses.contrast.comparison import (
        build_comparisons,
        resolve_predictor,
        split_at_median,
    )
    from ethomine.analyses.contrast.features.records import BoutRecords
    from ethomine.analyses.contrast.inference.findings import tabulate_findings
    from ethomine.analyses.contrast.inference.pattern_test import (
        InferenceOptions,
        run_pattern_tests,
    )
    from ethomine.analyses.contrast.mining.miners import create_miner

    if min(top, permutations) < 1 or skip < 0 or not 0 < alpha < 1:
        message = (
            "`top` and `permutations` must be 1 or more, `skip` 0 or more, and 0 < `alpha` < 1."
        )
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    columns = {"groups": groups, "animals": animals, "within": within} | _name_covariates(
        covariates
    )
    sequences, durations, *aligned = _align_by_index(
        sequences=sequences, durations=durations, **columns
    )
    sequences = list(sequences)
    rows = pd.DataFrame(
        {
            name: _to_series(values, name, len(sequences))
            for name, values in zip(columns, aligned, strict=True)
            if values is not None
        }
    )
    has_group = rows["groups"].notna().to_numpy()
    if incomplete := [name for name in rows if rows.loc[has_group, name].isna().any()]:
        message = f"`{incomplete[0]}` must have a value for every sequence."
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    rows, length = rows[has_group], _validate_length(length)
    names, units = rows["groups"].astype(str), rows.get("animals", rows.index)
    original_labels = dict(zip(names, rows["groups"], strict=True))
    numbers = resolve_predictor(names, units, trend if reference is None else False, "`groups`")
    if numbers is not None:
        names = split_at_median(numbers, str(getattr(groups, "name", None) or "value"))
    comparisons = build_comparisons(
        names,
        units,
        rows.get("within"),
        None if reference is None else str(reference),
        values=None if numbers is None else numbers.to_numpy(),
        covariates=rows.filter(like="covariates"),
    )
    corpus = Corpus.from_sequences(compress(sequences, has_group))
    times = None if durations is None else _compute_times(corpus, durations, has_group)
    search = SymbolPatternSearch.from_options(
        names.to_numpy(object), [], length, min_support, top, skip
    )
    mined = (miner := create_miner(corpus, skip)).mine_patterns(search)
    tests = run_pattern_tests(
        BoutRecords.from_corpus(corpus, times),
        mined.select_candidates(),
        mined.limits[0],
        comparisons,
        InferenceOptions(permutations, alpha, seed, length, skip),
    )
    findings = tabulate_findings(tests, miner, top)
    table = findings.patterns
    for column in ("group", "other"):
        table[column] = [original_labels.get(name, name) for name in table[column]]
    table.attrs["omnibus"] = findings.omnibus.iloc[0].to_dict()
    return table


def _name_covariates(covariates: Any) -> dict[str, Any]:
    if covariates is None:
        return {}
    if not isinstance(covariates, pd.DataFrame | Mapping):
        if np.ndim(covariates) < 2:
            return {"covariates": covariates}
        covariates = pd.DataFrame(covariates).to_dict("list")
    return {f"covariates[{name!r}]": values for name, values in covariates.items()}


def _compute_times(
    corpus: Corpus, durations: Iterable[ArrayLike], is_included: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the start and end of each symbol of `corpus`, which holds the included sequences."""
    rows = [np.ravel(np.asarray(row, float)) for row in durations]
    included = list(compress(rows, is_included))
    has_shape = (
        len(rows) == len(is_included)
        and [len(row) + 1 for row in included] == np.diff(corpus.offsets).tolist()
    )
    if not (has_shape and all(np.isfinite(row).all() and (row >= 0).all() for row in included)):
        message = "`durations` must give 0 or more seconds for each symbol of each sequence."
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    seconds = np.concatenate([np.append(row, 0) for row in included])
    ends, is_symbol = seconds.cumsum(), corpus.text != SEPARATOR
    return (ends - seconds)[is_symbol], ends[is_symbol]


def _align_by_index(**arguments: Any) -> list[Any]:
    """Return `arguments`, with each Series in the order of the first Series."""
    series = {name: value for name, value in arguments.items() if isinstance(value, pd.Series)}
    for name, values in list(series.items())[1:]:
        first_name, index = next((key, value.index) for key, value in series.items())
        if values.index.equals(index):
            continue
        if not (values.index.is_unique and index.isin(values.index).all()):
            message = (
                f"The index of `{name}` must hold each label of the index of `{first_name}` once. "
                f"To match them by position instead, pass `{name}.to_numpy()`."
            )
            raise EthomineError(message, ErrorCode.INVALID_INPUT)
        arguments[name] = values.reindex(index)
    return list(arguments.values())


def _to_series(values: ArrayLike, name: str, sequence_count: int) -> pd.Series:
    series = pd.Series(list(values), dtype=object)  # type: ignore[arg-type]
    if len(series) != sequence_count:
        message = f"There are {sequence_count:,} sequences but {len(series):,} `{name}`."
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    return series


def _validate_length(length: Sequence[int] | None) -> tuple[int, int] | None:
    if length is None:
        return None
    if np.shape(length) != (2,) or not 1 <= length[0] <= length[1]:
        message = f"`length` must be a minimum and a maximum, such as (10, 90), not {length}."
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    return int(length[0]), int(min(length[1], 2**31 - 2))
