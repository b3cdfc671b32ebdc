"""The responses in an interactions section: probabilities, trends and prediction."""

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.interactions.report import charts, findings
from ethomine.analyses.interactions.report.tables import (
    TEST_HEADERS,
    InteractionResults,
    add_examples,
    add_table,
)
from ethomine.analyses.interactions.responses.acts import NO_RESPONSE
from ethomine.analyses.interactions.responses.probabilities import select_modal_responses
from ethomine.analyses.interactions.schemas import PREDICTION, TRENDS
from ethomine.report.section import Section

_MAX_MATRIX_SIZE = 16
_MAX_CURVE_POINTS = 10


def _add_pair_column(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(pair=rows["act"] + " → " + rows["response"])


def add_responses(section: Section, results: InteractionResults) -> None:
    """Add the matrix, the flow diagram and the tables of responses."""
    responses = _add_pair_column(results["responses"])
    answered = responses[responses["response"] != NO_RESPONSE]
    if answered.empty:
        return
    modal = select_modal_responses(responses)
    findings.add_response_findings(section, modal, results.trees.linking)
    if results.trees.linking.method != "timing":
        findings.add_placeholder_cautions(section, responses)
    section.add_heading("Responses")
    acts, answers = (
        answered.groupby(name)["count"].sum().nlargest(_MAX_MATRIX_SIZE).index
        for name in ("act", "response")
    )
    cells = responses[responses["act"].isin(acts)]
    cells = cells[cells["response"].isin([*answers, NO_RESPONSE])]
    # Each act's modal response comes first, which puts these pairs on the diagonal.
    cells = cells.iloc[np.lexsort((-cells["count"], ~cells.index.isin(modal.index)))]
    counts = cells["count"].map("{:,}".format) + cells["acts"].map(" of {:,}".format)
    cells = cells.assign(share=cells["probability"], detail=cells["pair"] + ": " + counts)
    has_multiple = responses.groupby("act")["probability"].sum().max() > 1 + 1e-9
    section.add_figure(
        charts.draw_matrix(
            cells[["act", "response", "share", "pair", "detail"]],
            ("act", "response"),
            ("Act", "First response", "Probability"),
            "pair",
        ),
        "responses",
        "The first response to each act, in per cent"
        + (
            ", for the commonest of each. "
            if len(cells) < len(responses[responses["act"].isin(answered["act"])])
            else ". "
        )
        + (
            "One answer can hold several behaviours, so a row can pass 100%. "
            if has_multiple
            else ""
        )
        + "Click a cell or ribbon for its examples.",
        link="pair",
    )
    section.add_figure(
        charts.draw_flow(charts.count_flows(results.trees.nodes), results.colours),
        "flow",
        "How interactions unfold. A ribbon's width is its share of all interactions.",
        link="pair",
    )
    examples = _add_pair_column(results["answers"])
    first = cells["pair"].iloc[0]
    examples = examples[examples["pair"].isin(cells["pair"])]
    add_examples(section, results, examples, "pair", {first: first})
    estimate_headers = {"count": "Times", "acts": "Of", "probability": "Probability"}
    estimate_headers |= {"low": "From", "high": "To"}
    pair = {"act": "Act", "response": "Response"}
    headers = pair | estimate_headers | {"latency": "Median latency (s)"}
    add_table(section, responses, headers, "Responses, with 95% intervals.", collapsed=True)
    by_animal = results["responses_by_animal"].merge(modal[["act", "response"]])
    add_table(
        section,
        by_animal.sort_values("acts", ascending=False, kind="stable"),
        {"animal": "Animal"} | pair | estimate_headers | {"share": "Raw share"},
        "Each animal's chance of giving the usual answer, drawn toward the group where it had "
        "few chances.",
        collapsed=True,
    )
    rate_headers = {"act": "Act", "count": "Times", "per_hour": "Per observed hour"}
    rate_headers["unseen"] = "Answer not seen"
    add_table(section, results["acts"], rate_headers, "How often each act occurs.", collapsed=True)


def add_trends(section: Section, results: InteractionResults, alpha: float) -> None:
    """Add the change over sessions, if any animal has enough of them."""
    order = results.read_metadata("trends", TRENDS).order
    trends = _add_pair_column(results["trends"])
    trends = trends[trends["response"] != NO_RESPONSE]
    if trends.empty:
        return
    unit = "day" if order == "day" else "session"
    findings.add_trend_findings(section, trends, unit, order, results.trees.linking, alpha)
    section.add_heading(f"Change over {unit}s")
    curves = _add_pair_column(results["responses_by_session"])
    pairs = trends["pair"].head(6).tolist()
    curves = curves[curves["pair"].isin(pairs)]
    bin_width = -(-int(curves["number"].max()) // _MAX_CURVE_POINTS)
    curves["number"] = (curves["number"] - 1) // bin_width * bin_width + (bin_width + 1) / 2
    curves = curves.groupby(["pair", "animal", "number"], as_index=False)[["count", "acts"]].sum()
    pooled = curves.groupby(["pair", "number"], as_index=False)[["count", "acts"]].sum()
    top_animals = curves.groupby("animal")["acts"].sum().nlargest(12).index
    curves = curves[curves["animal"].isin(top_animals)].assign(pooled=False)
    lines = pd.concat([curves, pooled.assign(pooled=True, animal="")])
    lines = lines.assign(share=lines["count"] / lines["acts"])
    significant_count = int(trends["significant"].head(len(pairs)).sum()) or "none"
    section.add_figure(
        charts.draw_trends(lines[["pair", "animal", "number", "share", "pooled"]], pairs, unit),
        "learning",
        f"The clearest changes, {significant_count} of them beyond chance: all animals together in "
        "blue, and up to 12 singly in grey."
        + (f" A point is {bin_width} {unit}s." if bin_width > 1 else "")
        + ("" if order == "day" else f" Sessions are in order of {order}."),
    )
    headers = {"pair": "Response", "animals": "Animals", "early": "Early", "late": "Late"}
    headers |= {"change": "Change", "low": "From", "high": "To", "p_value": TEST_HEADERS["p_value"]}
    caption = f"The first and last third of each animal's {unit}s, with a "
    caption += f"{findings.name_interval(alpha)} for the change."
    add_table(section, trends, headers, caption, collapsed=True)


def add_prediction(
    section: Section, results: InteractionResults, settings: Interactions
) -> str | None:
    """Add the prediction finding. Return the name of the held-out unit, or None without scores."""
    if (scores := results["prediction"]).empty:
        return None
    metadata = results.read_metadata("prediction", PREDICTION)
    held_out = "stretch of time" if metadata.by_time else settings.replicate or "session"
    sums = scores.assign(right=scores["accuracy"] * scores["acts"]).groupby("model").sum()
    findings.add_prediction_finding(section, sums["right"] / sums["acts"], metadata, held_out)
    return held_out
