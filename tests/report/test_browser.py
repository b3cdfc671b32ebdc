"""The report of a simulated study with hostile names, driven in headless Chromium."""

from xml.etree import ElementTree

import pandas as pd
import pytest

from ethomine.datasets.simulators.seabirds import simulate
from ethomine.report.charts import choose_palette

SCRIPT = "<script>window.hacked=1</script>"
IMAGE = '"><img src=x onerror="window.hacked=1">'
FORMULA = "=1+1"
STUDY = """
title: </title><script>window.hacked=1</script>
data:
  birds: {kind: tracks, files: gps.csv, animals: birds.csv}
analyses:
  sexes: {method: contrast, data: birds, compare: sex, trips: {radius: 3 km}, symbols: speed}
"""


@pytest.fixture(scope="module")
def results(browser, tmp_path_factory, cli):
    directory = tmp_path_factory.mktemp("hostile")
    tables = simulate(3, birds=14, trips=2, minutes=120, male_length=1, searching=1)
    names = {"001": SCRIPT, "002": FORMULA, "003": "../x", "female": IMAGE}
    for name in ("gps", "birds"):
        tables[name].replace(names).to_csv(directory / f"{name}.csv", index=False)
    (directory / "study.yaml").write_text(STUDY)
    cli("run", directory / "study.yaml")
    return directory / "results"


@pytest.fixture
def page(open_report, results):
    return open_report(results / "report.html")


def capture_canvas(page, selector):
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.locator(selector).first.evaluate("canvas => canvas.toDataURL()")


def test_names_are_escaped(page, results):
    assert page.evaluate("window.hacked") is None
    assert SCRIPT in page.get_by_label("Animal").inner_text()
    assert IMAGE in page.locator("#findings").inner_text()
    assert SCRIPT[:15] in page.locator("#section-2 .drawing").first.text_content()
    assert "<script" not in (results / "data/birds/figures/coverage.svg").read_text()
    assert f"'{FORMULA}" in pd.read_csv(results / "sexes/measures.csv").animal.tolist()


def test_a_click_changes_the_highlight(page):
    before = [capture_canvas(page, ".maps canvas"), capture_canvas(page, ".strips .rows")]
    row = page.locator("#section-1 tr[data-key]").nth(1)
    row.click()
    assert "selected" in row.get_attribute("class")
    assert page.get_by_label("Pattern").input_value() == row.get_attribute("data-key")
    assert capture_canvas(page, ".maps canvas") != before[0]
    assert capture_canvas(page, ".strips .rows") != before[1]
    assert page.locator('#section-1 .figure [opacity="0.15"]').count()


def test_filters_and_zoom(page, results):
    top_pattern = pd.read_parquet(results / "sexes/patterns.parquet").iloc[0]
    initial_image = capture_canvas(page, ".maps canvas")
    page.get_by_label("Zoom in").click()
    assert capture_canvas(page, ".maps canvas") != initial_image
    page.get_by_label("Reset").click()
    assert capture_canvas(page, ".maps canvas") == initial_image
    page.get_by_label("Group").select_option(label="male")
    assert page.locator(".maps p:visible").all_inner_texts() == [
        f"male: in {top_pattern.support} of 14 trips"
    ]
    page.get_by_label("Animal").select_option(label=SCRIPT)
    assert page.locator(".maps p:visible").inner_text().endswith("of 2 trips")


def measure_drawn_extent(page):
    """Return the larger side of the tracks on the first visible map, as a fraction of the map."""
    return page.locator(".maps canvas:visible").first.evaluate("""canvas => {
        const { width, height } = canvas;
        const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
        const [xs, ys] = [new Set(), new Set()];
        for (let pixel = 0; pixel < width * height; pixel++) {
            const [x, y] = [pixel % width, Math.floor(pixel / width)];
            const isScaleBar = x < 130 && y > height - 30;
            if (data[4 * pixel + 3] && !isScaleBar) xs.add(x), ys.add(y);
        }
        return Math.max(xs.size, ys.size) / Math.min(width, height);
    }""")


def test_choosing_a_trip_fits_the_map_to_it(page):
    for index in (1, 9, 20):
        page.get_by_label("One trip").select_option(index=index)
        assert page.locator(".maps p:visible").inner_text().endswith("of 1 trip")
        assert 0.8 < measure_drawn_extent(page) < 0.95


def test_reset_restores_the_view_after_a_filter_that_matches_nothing(page):
    initial_images = [capture_canvas(page, ".maps canvas"), capture_canvas(page, ".strips .rows")]
    page.get_by_label("Zoom in").click()
    page.get_by_label("Animal").select_option(label=SCRIPT)
    page.get_by_label("Group").select_option(label=IMAGE)
    assert "No trip matches" in page.locator(".explorer [role=status]").inner_text()
    page.get_by_label("Reset").click()
    assert capture_canvas(page, ".maps canvas") == initial_images[0]
    assert capture_canvas(page, ".strips .rows") == initial_images[1]


def test_the_legend_names_the_pattern_in_its_own_colour_and_prints(page):
    pattern = page.get_by_label("Pattern").locator("option").first.inner_text()
    page.emulate_media(media="print")
    entry = page.locator(".explorer .legend span").first
    assert entry.inner_text() == f"Pattern: {pattern}"
    style = entry.locator("i").evaluate("swatch => ({ ...getComputedStyle(swatch) })")
    assert (style["backgroundColor"], style["printColorAdjust"]) == ("rgb(0, 0, 0)", "exact")
    assert "#000000" not in choose_palette(map(str, range(100))).values()


def test_the_explorer_saves_as_svg_with_its_time_axis(page, download):
    svg = download(page, page.locator(".explorer").get_by_label("Save as SVG")).read_bytes()
    texts = list(ElementTree.fromstring(svg).itertext())
    assert {"Observed time in the trip (h)", "0", "1"} <= set(texts)
    assert any(text.startswith(f"{IMAGE}: in ") for text in texts)


def test_tables_sort_by_value(page):
    table = page.locator(".table", has_text="Their mean").last
    table.get_by_role("button", name="Mean", exact=True).click()
    index = table.locator("th").all_inner_texts().index("Mean")
    cells = table.locator(f"td:nth-child({index + 1})").all_inner_texts()
    means = [float(text.replace(",", "")) for text in cells]
    assert len(means) > 5
    assert means == sorted(means)


def test_the_page_fits_a_phone(open_report, results):
    page = open_report(results / "report.html", width=380)
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_every_figure_is_saved_for_print(results):
    svg_paths = list(results.glob("**/figures/*.svg"))
    expected = {"tracks", "patterns", "transitions", "measures", "coverage", "intervals"}
    assert {path.stem for path in svg_paths} == expected
    assert all(path.with_suffix(".png").read_bytes().startswith(b"\x89PNG") for path in svg_paths)
