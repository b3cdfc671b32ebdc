"""A whole study that relates behaviour to the dominance that a social analysis measures."""

import numpy as np
import pandas as pd
import pytest

import ethomine
from ethomine.report.content import SectionContent

STUDY = """
data:
  fights: {kind: events, files: fights.csv}
  roaming: {kind: events, files: roaming.csv, observations: 10 min}
analyses:
  society: {method: social, data: fights, wins: [chase], permutations: 99}
  by_rank:
    {method: contrast, data: roaming, attributes: society, compare: davids_score, covariates: mass}
"""


@pytest.mark.slow
def test_dominant_animals_are_found_to_roam_more(tmp_path, cli):
    rng, fights, bouts = np.random.default_rng(0), [], []
    for cage, rank in np.ndindex(4, 5):
        animal, mass = f"m{cage}{rank}", round(rng.normal(25, 2), 1)
        fights += [(f"cage{cage}", animal, f"m{cage}{loser}", "chase") for loser in range(rank)] * 5
        weights = np.array([1 + rank + cage, 4, 4])
        behaviours = rng.choice(["roam", "rest", "eat"], 120, p=weights / weights.sum())
        bouts += [
            (animal, animal, mass, 5 * i, 5 * i + 4, name) for i, name in enumerate(behaviours)
        ]
    rows = pd.DataFrame(fights, columns=["session", "animal", "partner", "behaviour"])
    rows.assign(time=60 * rng.permutation(len(rows))).to_csv(tmp_path / "fights.csv", index=False)
    columns = ["session", "animal", "mass", "time", "end", "behaviour"]
    pd.DataFrame(bouts, columns=columns).to_csv(tmp_path / "roaming.csv", index=False)
    (tmp_path / "study.yaml").write_text(STUDY)
    assert "No problems" in cli("check", tmp_path / "study.yaml")
    cli("run", tmp_path / "study.yaml", "--cores=1")
    results = ethomine.open_results(tmp_path / "results")["by_rank"]
    row = results["patterns"].query("pattern == 'roam'").iloc[0]
    assert (row.group, row.significant, row.difference_low > 0) == ("high davids_score", True, True)
    assert results["sequences"].stratum.nunique() == 4
    assert results["omnibus"].p_value.item() < 0.01
    opening = SectionContent.read(tmp_path / "results/by_rank/section.json").findings[0].text
    assert opening.startswith("Overall, behaviour changes with davids_score (20 animals), allowing")
