"""The methods paragraph of a social analysis."""

from ethomine.analyses.social.changes import BOOTSTRAP_BLOCKS, BOOTSTRAP_SAMPLES
from ethomine.analyses.social.config import SocialConfig
from ethomine.analyses.social.pipeline import SocialResults
from ethomine.report.section import Section

ASSOCIATION_REFERENCES = (
    "Cairns SJ, Schwager SJ (1987). A comparison of association indices. Animal Behaviour 35, "
    "1454–1469.",
    "Blondel VD, Guillaume JL, Lambiotte R, Lefebvre E (2008). Fast unfolding of communities in "
    "large networks. Journal of Statistical Mechanics, P10008.",
)
PERMUTATION_REFERENCE = "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing. Wiley."
DOMINANCE_REFERENCES = (
    "de Vries H (1995). An improved test of linearity in dominance hierarchies containing unknown "
    "or tied relationships. Animal Behaviour 50, 1375–1389.",
    "de Vries H, Stevens JMG, Vervaecke H (2006). Measuring and testing the steepness of dominance "
    "hierarchies. Animal Behaviour 71, 585–592.",
    "Neumann C, et al. (2011). Assessing dominance hierarchies: validation and advantages of "
    "progressive evaluation with Elo-rating. Animal Behaviour 82, 911–921.",
    "Shizuka D, McDonald DB (2012). A social network perspective on measurements of dominance "
    "hierarchies. Animal Behaviour 83, 925–934.",
)


def add_methods(section: Section, results: SocialResults, config: SocialConfig) -> None:
    """Describe each part of the analysis that the data supported."""
    definitions, permutations = results.metadata.definitions, f"{config.permutations:,}"
    if len(results["associations"]):
        section.add_methods(
            f"Association was defined as {definitions['association']}, and measured by the "
            f"{config.index.replace('_', ' ')} index (Cairns and Schwager 1987) over the time for "
            f"which both animals could be observed. In each of {permutations} permutations, "
            f"{', or '.join(results.metadata.null_models)}. Each pair’s excess was standardised, "
            "corrected for overdispersion and for any excess common to its group, and compared "
            "with the highest of each permutation (Westfall and Young 1993). Communities were "
            "found by the Louvain method (Blondel et al. 2008), and their stability was estimated "
            f"from {BOOTSTRAP_SAMPLES} bootstrap samples of {BOOTSTRAP_BLOCKS} blocks of time.",
            [*ASSOCIATION_REFERENCES, PERMUTATION_REFERENCE],
        )
    for table, name in (("following", "following"), ("displacements", "displacement")):
        if len(results[table]):
            section.add_methods(
                f"{name.capitalize()} was defined as {definitions[name]}. A pair was significant "
                f"if its count exceeded those of {permutations} permutations of segments of time "
                "(family-wise), and also the count in the reverse direction (binomial test with "
                "Bonferroni’s correction)."
            )
    if len(results["hierarchy"]):
        contest = (
            f"A contest was {definitions['contest']}. "
            if "contest" in definitions
            else "Displacements counted as contests. "
        )
        section.add_methods(
            f"{contest}Animals were ranked by David’s scores from Dij, from which steepness was "
            "computed (de Vries et al. 2006), with 95% intervals from each dyad’s Jeffreys "
            f"posterior. Elo ratings started at 1000 with k = {config.elo_k:g} (Neumann et al. "
            "2011). Linearity h′ (de Vries 1995), steepness and triangle transitivity (Shizuka and "
            f"McDonald 2012) were each tested against {permutations} randomisations in each group.",
            DOMINANCE_REFERENCES,
        )
