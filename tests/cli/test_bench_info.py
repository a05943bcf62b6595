import json
from pathlib import Path

import pytest
from squares import NAMES, scene


def test_bench_needs_no_picture(run, squares_model):
    result = json.loads(run("bench", "-m", squares_model, "--seconds", 0, "--json", "-").stdout)
    assert (result["runs"], result["pictures"]) == (5, 0)
    assert 0 < result["min_ms"] <= result["latency_ms"] <= result["p90_ms"]
    assert result["load_ms"] > 0
    assert result["peak_memory_mb"] > 1


@pytest.mark.parametrize("runs", [2, 16])
def test_bench_cycles_through_its_pictures(run, squares_model, picture, runs):
    pictures = [picture("a.png"), picture("b.png", scene({}))]
    run("bench", "-m", squares_model, *pictures, "--runs", runs, "--threads", 3, "--json", "b.json")
    result = json.loads(Path("b.json").read_text())
    assert (result["runs"], result["objects_per_run"], result["threads"]) == (runs, 1.5, 3)


def test_the_profile_has_a_row_for_each_step(run, squares_model):
    text = run("bench", "-m", squares_model, "--runs", 3, "--profile", "--json", "b.json").stdout
    steps = json.loads(Path("b.json").read_text())["profile"]
    table = text.split("\n\n")[0].splitlines()
    assert len(steps) >= 2
    for step, row in zip(steps, table[1:-1], strict=True):
        assert step["kernel"] in row
        assert f"{step['ms']:.3f}" in row


def test_info_works_from_a_cfg_alone(run, squares_model):
    Path("alone.cfg").write_text(squares_model.read_text())
    info = json.loads(run("info", "-m", "alone.cfg", "--imgsz", "128x64", "--json", "-").stdout)
    assert info["parameters"] == info["trainable_parameters"] == 16 * 3 + 16
    assert info["gflops"] == pytest.approx(2 * 16 * 3 * 8 * 4 / 1e9)
    assert [layer["output_shape"] for layer in info["layers"][:2]] == [[3, 4, 8], [16, 4, 8]]


def test_info_prints_layers_and_names(run, squares_model):
    text = run("info", squares_model).stdout
    assert "16x4x4" in text
    assert ", ".join(NAMES) in text


def test_assumed_names_are_announced(run, squares_model):
    text = squares_model.read_text().replace("classes=3", "classes=80")
    Path("coco.cfg").write_text(text.replace("filters=16", "filters=170"))
    result = run("info", "-m", "coco.cfg")
    assert "person, bicycle" in result.stdout
    assert "COCO" in result.stderr


@pytest.mark.parametrize("command", ["detect", "bench", "info", "models"])
def test_help_has_examples(run, command):
    assert f"  oncelook {command}" in run(command, "--help").stdout
    assert command in run(status=2).stderr
