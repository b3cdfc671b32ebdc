import pytest

from ethomine.report.rendering import render_svg


@pytest.mark.parametrize("prefix_length", range(4))
def test_a_shortened_label_keeps_whole_emoji(prefix_length):
    label = "m" * prefix_length + "\ue000" + "🐭" * 60
    encoding = {"y": {"field": "animal", "type": "nominal"}}
    svg = render_svg({"data": {"values": [{"animal": label}]}, "mark": "bar", "encoding": encoding})
    assert f">{label[: prefix_length + 2]}" in svg
    assert "🐭…<" in svg


@pytest.mark.parametrize(("limit", "has_figures"), [("-S -v 8000000", True), ("-v 8000000", False)])
@pytest.mark.slow
def test_a_run_finishes_under_a_limit_on_address_space(tmp_path, cli, limit, has_figures):
    (tmp_path / "acts.csv").write_text("time,animal,behaviour\n0,Rex,sit\n4,Rex,bark\n")
    (tmp_path / "study.yaml").write_text("data: {dogs: {kind: events, files: acts.csv}}")
    output = cli("run", tmp_path / "study.yaml", limits=limit)
    assert bool(list(tmp_path.glob("results/data/dogs/figures/*.png"))) == has_figures
    assert ("ulimit -v" in output) != has_figures
