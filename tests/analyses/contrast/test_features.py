import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from ethomine.analyses.contrast.comparison import build_comparisons
from ethomine.analyses.contrast.features.length_trend import build_length_basis
from ethomine.analyses.contrast.features.motifs import mine_motifs
from ethomine.analyses.contrast.features.rates import RateEstimator
from ethomine.analyses.contrast.features.records import BoutRecords
from ethomine.analyses.contrast.mining.corpus import Corpus
from ethomine.analyses.contrast.mining.miners import create_miner
from ethomine.analyses.contrast.mining.search import SymbolPatternSearch


def draw_sequences(rng, count, length, gap_chance=0.0):
    sequences = rng.choice(np.array(list("abc"), object), (count, length))
    sequences[rng.random(sequences.shape) < gap_chance] = None
    return list(sequences)


def test_motifs_are_those_of_brute_force():
    sequences = draw_sequences(np.random.default_rng(0), 6, 60, 0.1)
    records = BoutRecords.from_corpus(corpus := Corpus.from_sequences(sequences))
    texts = [
        "".join(s or "|" for s, t in zip(row, [0, *row], strict=False) if s != t)
        for row in sequences
    ]
    parts = {text[i : i + n] for text in texts for n in range(1, 6) for i in range(len(text))}
    expected = {
        part: sum(text.startswith(part, i) for text in texts for i in range(len(text)))
        for part in parts
        if "|" not in part and sum(part in text for text in texts) >= 3
    }
    counts = {
        "".join(corpus.alphabet[codes]): len(level.list_first_bouts(row))
        for level in mine_motifs(records, 3, 5)
        for row, codes in enumerate(level.codes)
    }
    assert counts == expected


def test_gaps_do_not_bias_the_rates_of_motifs():
    rng = np.random.default_rng(1)
    sequences = draw_sequences(rng, 2, 20_000) + draw_sequences(rng, 2, 20_000, 0.1)
    records = BoutRecords.from_corpus(Corpus.from_sequences(sequences))
    estimator = RateEstimator(records, *build_comparisons(list("aabb")))
    for level in mine_motifs(records, 2, 5):
        totals = estimator.measure_rates(level).values.sum(axis=1)
        assert totals[2:].mean() == pytest.approx(totals[:2].mean(), rel=0.04)


@pytest.mark.parametrize("skip", [0, 1])
def test_presence_in_cropped_records_is_that_of_the_shortened_sequences(skip):
    sequences = draw_sequences(np.random.default_rng(2), 9, 30, 0.05)
    corpus, lengths = Corpus.from_sequences(sequences), np.arange(9) * 3 + 1
    search = SymbolPatternSearch.from_options(np.array(list("aaaabbbbb")), [], (1, 4), 2, 1, skip)
    patterns = create_miner(corpus, skip).mine_patterns(search).select_candidates()
    cropped = BoutRecords.from_corpus(corpus).crop_corpus(corpus.offsets[:-1] + lengths)
    bits = create_miner(cropped, skip).find_presence(patterns.codes, patterns.offsets)
    short = Corpus.from_sequences([row[:n] for row, n in zip(sequences, lengths, strict=True)])
    miner = create_miner(short, skip)
    for row, presence in enumerate(np.unpackbits(bits, axis=1)):
        starts = miner.find_occurrences(patterns.get_pattern(row))[0]
        assert set(np.flatnonzero(presence)) == set(short.find_sequences(starts))


def test_durations_are_matched_by_quantile_or_within_pairs():
    end, arguments = np.array([1.0, 5, 3, 2, 9, 4]), (np.arange(6), np.zeros(6))
    (unpaired,) = build_comparisons(list("aaabbb"))
    assert np.minimum(unpaired.match_durations(*arguments, end), end).tolist() == [1, 5, 3, 1, 5, 3]
    (paired,) = build_comparisons(list("aaabbb"), [0, 1, 2, 2, 1, 0])
    assert np.minimum(paired.match_durations(*arguments, end), end).tolist() == [1, 5, 2, 2, 5, 1]
    assert paired.match_durations(*arguments, np.full(6, 7.0)) is None


def test_the_length_basis_spans_a_natural_spline():
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(5, 1, 200))
    knots = np.percentile(x, [5, 35, 65, 95])
    spline = CubicSpline(knots, rng.normal(size=4), bc_type="natural")
    clipped = np.clip(x, *knots[[0, -1]])
    curve = spline(clipped) + spline(clipped, 1) * (x - clipped)
    basis = build_length_basis(np.exp(x))
    assert basis.shape == (200, 3)
    assert basis @ (basis.T @ curve) == pytest.approx(curve - curve.mean())
    assert build_length_basis([7] * 20).shape == (20, 0)
