"""What Hemant et al. claim, judged on the rebuilt tables."""

from collections.abc import Iterator

from ethomine.papers.claims import Claim, Verdict
from ethomine.papers.tables import PaperTables, iter_datasets, load_published_values, select_dataset
from ethomine.report.formatting import format_count

PATTERNS_CLAIM = Claim(
    "Section 3",
    "A support of 8 to 9% finds patterns of interaction.",
    "At 9%, FISTM finds a subtree of two or more nodes: an act with its response.",
    "no pattern is listed",
)
RUNNING_TIME_CLAIM = Claim(
    "Running time",
    "Mining takes less time as the threshold rises from 1 to 9%.",
    "FISTM's fastest run at 9% takes a tenth less than its fastest at 1%. Only the axes of the "
    "paper's plot survive, and its text does not describe it: the fall is our reading.",
    "an axis from 0 to 0.02, in thousands of seconds",
)


def evaluate_claims(tables: PaperTables) -> Iterator[Verdict]:
    """Yield a verdict for each claim and each data set."""
    low, high = load_published_values("hemant")["support"]
    for data, provenance, times in iter_datasets(tables["running_time"]):
        patterns = select_dataset(tables["patterns"], data)
        subtrees = patterns[(patterns["miner"] == "FISTM") & (patterns["size"] > 1)]
        strict_count = (subtrees["percent"] == high).sum()
        measured = format_count(len(subtrees), "subtree")
        measured += f" of several nodes at {low}%, {strict_count} at {high}%"
        yield PATTERNS_CLAIM.create_verdict(data, provenance, measured, strict_count > 0)

        fistm = times[times["miner"] == "FISTM"].sort_values("percent")
        first, last = fistm.iloc[0], fistm.iloc[-1]
        measured = ", ".join(
            f"{row['seconds_least'] * 1000:.2f} ms for {format_count(row['patterns'], 'subtree')} "
            f"at {row['percent']}%"
            for row in (first, last)
        )
        yield RUNNING_TIME_CLAIM.create_verdict(
            data, provenance, measured, last["seconds_least"] <= 0.9 * first["seconds_least"]
        )
