"""The methods paragraph of a discover analysis."""

from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.states.signals import list_families
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.units import format_duration
from ethomine.report.formatting import format_count
from ethomine.report.section import Section

REFERENCE = (
    "Cabanes G, Bennani Y (2010). Unsupervised topographic learning for spatiotemporal data "
    "mining. Advances in Artificial Intelligence 2010: 832542. doi:10.1155/2010/832542"
)
HMM_REFERENCE = (
    "Rabiner LR (1989). A tutorial on hidden Markov models and selected applications in speech "
    "recognition. Proceedings of the IEEE 77(2): 257-286. doi:10.1109/5.18626"
)


def _add_state_methods(
    section: Section,
    config: WindowingConfig,
    durations: dict[str, str],
    settings: Discover,
    count: int,
) -> None:
    if config.sensors and settings.sensors is None:
        section.record_default("sensors", ", ".join(config.sensors))
    section.add_methods(
        f"Tracks were resampled every {durations['interval']}, and animals unrecorded for over "
        f"{durations['absent_after']} were taken as absent. Every {durations['step']}, a window of "
        f"{durations['window']} was described by the means of these families of signals: "
        f"{', '.join(list_families(config))}."
    )
    states = format_count(count, "state")
    if settings.saved_model:
        section.add_methods(
            f"A saved hidden Markov model of {states} was applied without refitting."
        )
        return
    selection = (
        "as requested" if settings.activities else "by the separation and persistence of its states"
    )
    if not settings.activities:
        section.record_default("activities", str(count))
    section.add_methods(
        "Signals were arcsinh-transformed (distances to a neighbour became proximities) and "
        "standardised. Each family was reduced to at most three principal components, weighted by "
        "their bimodality, autocorrelation and variation within animals. Gaussian hidden Markov "
        "models with increasing numbers of states were initialised by divisive k-means and fitted "
        f"by Baum-Welch, with no labels. The model with {states} was selected {selection}, and "
        "decoded by the Viterbi algorithm (Rabiner 1989).",
        [HMM_REFERENCE],
    )


def add_methods_text(
    section: Section, config: WindowingConfig, settings: Discover, activity_count: int
) -> None:
    """Describe the method, and record the values of `config` that `settings` left open."""
    seconds = {"window": config.window, "step": config.step}
    seconds |= {"absent_after": config.localization.absent_after, "interval": config.interval}
    durations = {key: format_duration(value) for key, value in seconds.items() if value}
    for key, value in durations.items():
        if getattr(settings, key) is None:
            section.record_default(key, value)
    if config.signals:
        _add_state_methods(section, config, durations, settings, activity_count)
        return
    signals = ", ".join(["movement"] * bool(config.points) + config.sensors)
    features = {
        "places": "the share of time in, and the rate of exits from, each place",
        "readers": "the rate and duration of reads at each reader",
        "tracks": f"the mean and spread of {signals}",
    }[config.kind]
    if config.kind == "tracks":
        section.add_methods(f"Tracks were resampled every {durations['interval']}.")
    if movement := config.localization.movement_model:
        section.add_methods(
            "Each animal's place was inferred by a hidden Markov model over the layout, which "
            f"estimated that readers missed {movement.miss_probability:.0%} of passages."
        )
    section.add_methods(
        f"Animals unrecorded for over {durations['absent_after']} were taken as absent. Every "
        f"{durations['step']}, a window of {durations['window']} was described by {features}; "
        "features were square-root transformed and scaled over all animals."
    )
    if settings.saved_model:
        count = format_count(activity_count, "activity", "activities")
        section.add_methods(f"A saved model of {count} was applied without refitting.")
    else:
        outcome = (
            ", and then merged or split to the requested" if settings.activities else ", which left"
        )
        section.add_methods(
            "Following Cabanes and Bennani (2010), each animal's windows were summarised by an "
            f"enriched self-organising map ({settings.training} training) and split at its "
            "density minima. The segments were compared by the divergence of their densities and "
            "clustered across animals by DS2L-SOM. Clusters were kept apart only if membership "
            "persisted from one window to the next that did not overlap it (Yule's Y ≥ "
            f"{settings.persistence:g}){outcome} {activity_count}.",
            [REFERENCE],
        )
    section.add_methods(
        "Windows were labelled by a sticky hidden Markov model with a background state (A0)."
    )
