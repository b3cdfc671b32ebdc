"""Derive window lengths and scales from the labels."""

from collections.abc import Sequence

from ethomine.analyses.classify.features.windows import WindowSpec
from ethomine.analyses.classify.labels.bouts import LabelBouts, get_review_mask
from ethomine.analyses.classify.schemas import SignalSpec
from ethomine.intervals.algebra import merge_intervals
from ethomine.intervals.sampling import round_duration

LENGTH_FACTORS = {"general": (1, 2, 4), "paper": (1, 2, 3, 5)}
WINDOWS_PER_BOUT, WINDOWS_PER_BRIEF_BOUT, MIN_BOUT_COUNT = 10, 4, 5
MIN_WINDOW_COUNT, TARGET_WINDOW_COUNT = 200, 100_000
DEFAULT_SCALES = (3, 9, 27)
MAX_SCALE_FRACTION = 1 / 20


def propose_window_lengths(labels: LabelBouts, spec: SignalSpec) -> list[float]:
    """Return multiples of a tenth of the median bout, or of the labels' clock resolution.

    For the general feature set, the briefest behaviour's median bout spans several windows too.
    If all labels are from review, the longest clip replaces the median, since later rounds add
    clips of a few windows and would otherwise shorten the window each time.
    """
    durations = labels.representative["end"] - labels.representative["start"]
    median, total = float(durations.median()), durations.sum()
    if is_review_only := get_review_mask(labels.representative).all():
        median = float(durations.max())
    shortest, step = median / WINDOWS_PER_BOUT, spec.step
    if spec.feature_set == "general" and not is_review_only:
        by_behaviour = durations.groupby(labels.representative["behaviour"]).agg(["median", "size"])
        medians = by_behaviour.loc[by_behaviour["size"] >= MIN_BOUT_COUNT, "median"]
        shortest = min([shortest, *medians / WINDOWS_PER_BRIEF_BOUT])
    shortest = round_duration(max(shortest, total / TARGET_WINDOW_COUNT))
    # A few labels can lie on a coarse clock by chance, which would leave too few training windows.
    resolution = labels.metadata.clock_resolution
    for quantum in (step, resolution if resolution * MIN_WINDOW_COUNT <= total else step):
        if shortest < 5 * quantum:
            shortest = max(1, round(shortest / quantum)) * quantum
    return [
        shortest * n for n in LENGTH_FACTORS[spec.feature_set] if n <= 2 or shortest * n <= median
    ]


def build_window_spec(
    window: float, labels: LabelBouts, scales: Sequence[int] | None, *, has_samples: bool = False
) -> WindowSpec:
    """Pair `window` with `scales`, or else with the `DEFAULT_SCALES` that fit in the folds."""

    def is_narrow_enough(width: float) -> bool:
        periods = merge_intervals(labels.representative, ["session"], width)
        return width <= MAX_SCALE_FRACTION * (periods["end"] - periods["start"]).sum()

    if scales is None:
        scales = [scale for scale in DEFAULT_SCALES if is_narrow_enough(scale * window)]
    return WindowSpec(window, sorted(set(scales)), has_samples)
