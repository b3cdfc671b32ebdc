"""Tables, figures and methods on the page: filtering, sorting and saving, in Chromium."""

import struct
from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethomine.core.units import format_duration
from ethomine.report import page as page_module
from ethomine.report.columns import parse_sort_key
from ethomine.report.content import SectionContent
from ethomine.report.ethogram import add_ethogram
from ethomine.report.references import resolve_references


def read_column(page, index):
    return page.locator(f"tbody td:nth-child({index})").all_inner_texts()


def read_status(page):
    return page.locator(".table [role=status]").inner_text()


@given(st.floats(1e-3, 1e9))
def test_a_formatted_duration_parses_to_its_seconds(seconds):
    assert parse_sort_key(format_duration(seconds)) == pytest.approx(seconds, rel=0.006)


def test_the_filter_and_the_csv_cover_all_rows(section, write_report, open_report, download):
    names = [f"bird {index}" for index in range(2995)]
    names += ["staying in A", "A1 staying in B", "male", "female", '=1+1,"é"']
    rows = pd.DataFrame({"Name": names, "Share": np.linspace(-1, 1, 3000) / 3})
    rows.loc[[1, 2], "Share"] = np.nan, np.inf
    section.add_table(rows, "All birds", formats={"Share": ".0%"})
    page = open_report(write_report())
    assert read_status(page) == "3,000 rows; the first 200 are shown."
    page.get_by_role("button", name="Show more").click()
    assert len(read_column(page, 1)) == 1200
    expected_matches = {"2994": ["bird 2994"], "staying in a": ["staying in A"], "male": ["male"]}
    expected_matches |= {"b staying": ["A1 staying in B"], "emal": ["female"], "(": []}
    for query, expected in expected_matches.items():
        page.get_by_label("Filter rows").fill(query)
        assert read_column(page, 1) == expected
        assert read_status(page) == f"{len(expected)} of 3,000 rows match."
    saved = pd.read_csv(download(page, page.get_by_label("Save as CSV")))
    rows.loc[2999, "Name"] = "'" + names[-1]
    pd.testing.assert_frame_equal(saved, rows)


def test_quantities_and_dates_sort_by_value(section, write_report, open_report):
    ascending = {
        "Lasting": ["0.5 s", "45 s", "3 min", "2 h", "4 days"],
        "From": ["−0:01:00.0", "−0:00:05.0", "0:00:09.5", "9:00:00.0", "10:00:00.0"],
        "Day": ["30 Dec 2020", "2 Jan 2021", "11 Jan 2021", "1 Feb 2021", "1 Apr 2021"],
        "Score": ["-3.5 ± 9", "9.25 ± 1", "9.3 ± 1", "77.0 ± 2", "1,200 ± 3"],
    }
    rows = pd.DataFrame(ascending).iloc[[3, 0, 4, 2, 1]].reindex([3, 0, 5, 4, 2, 1])
    section.add_table(rows, "Bouts")
    page = open_report(write_report())
    for index, (name, expected) in enumerate(ascending.items(), 1):
        page.get_by_role("button", name=name).press("Enter")
        assert read_column(page, index) == [*expected, ""]
        page.get_by_role("button", name=name).press("Enter")
        assert read_column(page, index) == [*expected[::-1], ""]


def test_the_row_count_follows_the_selection(section, write_report, open_report):
    rows = pd.DataFrame({"id": [1, 1, 2], "Time": [5, 6, 7]})
    labels = {1: "sit → bark", 2: "run"}
    section.add_table(rows, "Examples", link="id", filter_by_link=True, link_labels=labels)
    page = open_report(write_report())
    assert read_status(page) == "2 rows for sit → bark."
    page.get_by_label("Rows to show").press("ArrowDown")
    assert (read_status(page), read_column(page, 2)) == ("1 row for run.", ["7"])


def test_a_page_over_its_limit_drops_rows_and_says_so(
    section, write_report, open_report, monkeypatch
):
    monkeypatch.setattr(page_module, "MAX_PAYLOAD_BYTES", 20_000)
    section.add_table(pd.DataFrame({"x": np.random.default_rng(0).random(4000)}), "Noise")
    assert "The page holds 1,000 of 4,000 rows" in read_status(open_report(write_report()))


def test_a_figure_saves_as_svg_and_png(section, write_report, open_report, download):
    chart = alt.Chart(pd.DataFrame({"name": ["<Rex>"], "n": [2]})).mark_bar()
    section.add_figure(chart.encode(x="n:Q", y="name:N"), "counts", "Counts")
    page = open_report(write_report())
    path = download(page, page.get_by_label("Save as SVG"))
    svg = ElementTree.fromstring(path.read_bytes())
    assert (path.name, "<Rex>" in svg.itertext()) == ("a-counts.svg", True)
    png = download(page, page.get_by_label("Save as PNG")).read_bytes()
    assert png.startswith(b"\x89PNG")
    assert struct.unpack(">I", png[16:20])[0] == pytest.approx(
        int(svg.get("width")) * 300 / 96, abs=1
    )


def test_the_methods_save_with_full_references(section, write_report, open_report, download):
    citations = ["Chen T, Guestrin C (2016). XGBoost: a scalable tree boosting system.", "chen2016"]
    section.add_methods("We used <trees>.", [*citations, "Doe J & Roe R (1999). 50% of {it}."])
    page = open_report(write_report())
    text = download(page, page.get_by_role("button", name="Save as text")).read_text("utf-8")
    assert text.startswith("a. We used <trees>.\n")
    assert text.count("Data Mining, 785–794. https://doi.org/10.1145/2939672.2939785") == 1
    bibtex = download(page, page.get_by_role("button", name="Save BibTeX")).read_text("utf-8")
    assert bibtex.startswith("@inproceedings{chen2016,\n  author = {Chen, T. and Guestrin, C.},")
    assert r"note = {Doe J \& Roe R (1999). 50\% of \textbraceleft{}it\textbraceright{}.}" in bibtex


@pytest.mark.slow
def test_every_citation_of_the_demo_resolves(demo_results):
    paths = demo_results.folder.glob("*/section.json")
    citations = [text for path in paths for text in SectionContent.read(path).references]
    references = resolve_references(citations)
    assert len(references) > 4
    assert [text for text, bibtex in references if bibtex.startswith("@misc")] == []


def test_the_ethogram_has_dates_dark_phases_tooltips_and_a_legend_that_selects(
    section, write_report, open_report
):
    time = pd.date_range("2014-06-16 10:00", periods=8, freq="6h", tz="UTC")
    events = pd.DataFrame({"session": "", "animal": "m1", "time": time, "end": time.shift(1)})
    events["behaviour"], events["phase"] = (
        ["rest", "roam"] * 4,
        ["dark", "dark", "light", "light"] * 2,
    )
    add_ethogram(section, events, "Europe/Warsaw")
    page = open_report(write_report())
    figure = page.locator(".figure")
    assert all(text in figure.text_content() for text in ("17 Jun", "Warsaw), 2014", "dark phase"))
    bouts = figure.locator(".mark-rect.role-mark path")
    dark_spans = [line.bounding_box() for line in figure.locator(".mark-rule.role-mark line").all()]
    expected_starts = [bouts.nth(index).bounding_box()["x"] for index in (0, 4)]
    assert [box["x"] for box in dark_spans] == pytest.approx(expected_starts, abs=2)
    bouts.nth(1).hover()
    tooltip = " ".join(page.locator("#vg-tooltip-element").inner_text().split())
    assert tooltip == "Subject m1 Behaviour roam From 2014-06-16 18:00:00 Lasting 6 h"
    figure.locator(".role-legend-label", has_text="roam").locator("text").click()
    assert read_status(page) == "4 rows for roam."
    bouts.nth(2).hover()
    page.mouse.down()
    page.mouse.move(expected_starts[1], bouts.nth(2).bounding_box()["y"] + 3)
    page.mouse.up()
    assert read_status(page) == "4 rows for roam."
