import numpy as np
import pandas as pd
import pycrfsuite
import pytest

from ethomine.analyses.classify.features.windows import SAMPLES_PER_WINDOW, FeatureWindows
from ethomine.analyses.classify.models import crf, linear_chain
from ethomine.analyses.classify.models.classifier import (
    TrainingOptions,
    TrainingSet,
    fit_classifier,
)
from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.schemas import SignalSpec, WindowFeature

BEHAVIOURS = list("123456")
SPEC = SignalSpec(kind="tracks", step=1, max_gap=2)


def build_windows(values, labels, features=None):
    keys = pd.DataFrame({"session": "", "animal": "a", "number": np.arange(len(labels))})
    features = features or [WindowFeature(str(n), "mean", 1, False) for n in range(values.shape[1])]
    return FeatureWindows(keys, values.astype(np.float32), features, BEHAVIOURS, np.eye(6)[labels])


def simulate_long_bouts(seed, noise, row_count=900):
    """Long bouts of three of six behaviours, with missing, constant and unknown features."""
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 2, 5], row_count // 15).repeat(15)
    values = np.eye(6)[labels] + noise * rng.normal(size=(row_count, 6))
    values[rng.random(values.shape) < 0.03] = np.nan
    values[:, 1], values[:, 3] = 7, np.nan
    return build_windows(1000 * values - 5000, labels)


def score_classifier(classifier, windows):
    labels, confidence = classifier.predict(windows)
    assert ((confidence > 0) & (confidence <= 1 + 1e-9)).all()
    is_correct = (
        np.array(classifier.behaviours)[labels]
        == np.array(BEHAVIOURS)[windows.label_seconds.argmax(axis=1)]
    )
    return is_correct.mean(), confidence.mean()


@pytest.mark.parametrize("model", ["xgboost", "crf", "ast"])
def test_models_learn_despite_gaps_and_predict_the_same_after_saving(model, tmp_path):
    classifier, test_windows = (
        fit_classifier(model, simulate_long_bouts(0, 0.3), TrainingOptions(trees=20)),
        simulate_long_bouts(1, 0.3),
    )
    accuracy, confidence = score_classifier(classifier, test_windows)
    assert accuracy > 0.93
    assert confidence == pytest.approx(accuracy, abs=0.1)
    assert classifier.rank_features(test_windows).loc[[0, 2, 5], "importance"].sum() > 0.9
    SavedClassifier(SPEC, 1, classifier, {}).save(tmp_path / "model.npz")
    loaded = SavedClassifier.load([tmp_path / "model.npz"]).classifier
    np.testing.assert_array_equal(loaded.predict(test_windows), classifier.predict(test_windows))


@pytest.mark.parametrize(("model", "smooth"), [("crf", False), ("ast", False), ("xgboost", True)])
def test_sequence_models_gain_from_long_bouts(model, smooth):
    train, test = simulate_long_bouts(0, 0.8), simulate_long_bouts(1, 0.8)
    independent, _ = score_classifier(
        fit_classifier("xgboost", train, TrainingOptions(trees=20, protocol="paper")), test
    )
    accuracy, _ = score_classifier(
        fit_classifier(model, train, TrainingOptions(trees=20, smooth=smooth)), test
    )
    assert accuracy > independent + 0.1


def test_the_stored_crf_decodes_as_crfsuite_does(tmp_path):
    windows = simulate_long_bouts(0, 1.0, row_count=300)
    labels = np.unique(windows.label_seconds.argmax(axis=1), return_inverse=True)[1]
    data = TrainingSet(windows.values, labels, np.ones(300), np.array([0, 100]))
    parameters = crf.fit_parameters(data, TrainingOptions())
    values = linear_chain.build_design_matrix(parameters, windows.values)
    path, confidence = linear_chain.decode_sequence(
        values @ parameters["weights"], parameters["transitions"], data.run_starts
    )
    crf.train_crfsuite(values, data, tmp_path / "model")
    tagger = pycrfsuite.Tagger()
    with tagger.open(str(tmp_path / "model")):
        tags = tagger.tag(crf.convert_to_items(values[100:]))
        marginals = [tagger.marginal(tag, step) for step, tag in enumerate(tags)]
    assert list(map(int, tags)) == path[100:].tolist()
    np.testing.assert_allclose(confidence[100:], marginals, atol=1e-4)


def test_one_behaviour_in_training_is_always_predicted():
    windows = simulate_long_bouts(0, 0.3)
    classifier = fit_classifier(
        "crf", windows.select_rows(windows.label_seconds[:, 5] > 0), TrainingOptions()
    )
    assert score_classifier(classifier, windows) == (windows.label_seconds[:, 5].mean(), 1)


def test_balance_raises_the_recall_of_a_rare_behaviour():
    rng = np.random.default_rng(0)
    labels = (rng.random(4000) < 0.05).astype(int)
    windows = build_windows(1.5 * labels[:, None] + rng.normal(size=(4000, 1)), labels)
    train, rare = (
        windows.select_rows(np.arange(2000)),
        windows.select_rows(2000 + np.flatnonzero(labels[2000:])),
    )
    recalls = [
        score_classifier(fit_classifier("xgboost", train, TrainingOptions(20, balance=b)), rare)[0]
        for b in (0, 0.5, 1)
    ]
    assert recalls[0] < recalls[1] < recalls[2] > recalls[0] + 0.2


@pytest.mark.slow
def test_deepconvlstm_reads_the_order_of_raw_samples(tmp_path):
    pytest.importorskip("jax")
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=500)
    # Sawteeth that rise or fall slowly have the same mean and spread.
    teeth = (np.arange(SAMPLES_PER_WINDOW) + rng.integers(8, size=(500, 1))) % 8
    samples = np.hstack(
        [np.where(labels[:, None], teeth, 7 - teeth), np.zeros((500, SAMPLES_PER_WINDOW))]
    )
    samples += rng.normal(size=samples.shape) / 2
    samples[rng.random(samples.shape) < 0.02] = np.nan
    features = [
        WindowFeature(name, f"sample {n}", 1, False)
        for name in "ab"
        for n in range(SAMPLES_PER_WINDOW)
    ]
    windows = build_windows(samples, labels, features)
    classifier = fit_classifier(
        "deepconvlstm", windows.select_rows(np.arange(350)), TrainingOptions(epochs=8)
    )
    SavedClassifier(SPEC, 1, classifier, {}).save(tmp_path / "model.npz")
    loaded = SavedClassifier.load([tmp_path / "model.npz"])
    assert loaded.window_spec.has_samples
    assert score_classifier(loaded.classifier, windows.select_rows(np.arange(350, 500)))[0] > 0.95
    assert classifier.rank_features(windows).query("signal == 'a'")["importance"].sum() > 0.5
    shapes = [classifier.parameters[name].shape for name in ("convolution3", "lstm0", "lstm1")]
    assert shapes == [(5 * 64 + 1, 64), (2 * 64 + 1, 4 * 128), (128 + 1, 4 * 128)]


@pytest.mark.parametrize("model", ["xgboost", "crf", "ast"])
@pytest.mark.parametrize("row_count", [50, 190])
def test_a_few_windows_and_one_clear_feature_are_enough(model, row_count):
    labels = np.arange(row_count) // 10 % 2
    values = 2 * labels + np.random.default_rng(0).uniform(-0.5, 0.5, row_count)
    keys = pd.DataFrame({"session": "", "animal": "a", "number": np.arange(row_count)})
    features = [WindowFeature("speed", "mean", 1, False)]
    windows = FeatureWindows(
        keys, np.float32(values[:, None]), features, ["a", "b"], np.eye(2)[labels]
    )
    assert (
        fit_classifier(model, windows, TrainingOptions()).predict(windows)[0] == labels
    ).mean() > 0.95
