import functools
import json
from pathlib import Path

import clips
import pytest
import squares
from PIL import Image


@pytest.fixture
def run(oncelook, tmp_path, monkeypatch):
    """Runs the program in the test's working folder, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONCELOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return functools.partial(oncelook, encoding="utf-8", errors="replace")


@pytest.fixture(scope="session")
def squares_model(tmp_path_factory):
    return squares.write_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def detect(run, squares_model):
    """Runs detect with the squares model, and returns its JSON records."""

    def run_detect(*arguments, status=0):
        result = run("detect", "-m", squares_model, *arguments, "--json", "-", status=status)
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run_detect


@pytest.fixture
def picture(run):
    """Writes a picture, the usual scene unless pixels are given, and returns its path."""

    def write(name="scene.png", pixels=None, **options):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(squares.scene() if pixels is None else pixels).save(name, **options)
        return Path(name)

    return write


@pytest.fixture(scope="session")
def moving_model(tmp_path_factory):
    return clips.write_model(tmp_path_factory.mktemp("moving"))


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The scene of clips.py in H.264, with its index first."""
    options = ["-pix_fmt", "yuv420p", "-crf", "10", "-g", "10", "-movflags", "faststart"]
    return clips.write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", *options)
