"""`info --diagram` and `detect --show-grid`."""

import math
import shutil
import struct
import xml.etree.ElementTree as ET

import pytest
from PIL import Image

SVG = "{http://www.w3.org/2000/svg}"
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs the package graphviz")

# Its one anchor sees the first class in a red cell and the second in a green one.
COLOUR_CFG = """[net]
width=64
height=64
channels=3
letter_box=1
[maxpool]
size=16
stride=16
padding=0
[convolutional]
filters=7
size=1
activation=linear
[yolo]
mask=0
anchors=16,16
num=1
classes=2
"""


@pytest.fixture
def colour_model(tmp_path):
    biases = [0, 0, 0, 0, -25, -9, -9]
    weights = [0] * 12 + [30, 30, -30] + [18, 0, 0] + [0, 18, 0]
    header = struct.pack("<iiiq", 0, 2, 0, 0)
    (tmp_path / "net.weights").write_bytes(header + struct.pack("<28f", *biases, *weights))
    (tmp_path / "net.cfg").write_text(COLOUR_CFG)
    (tmp_path / "net.names").write_text("red\ngreen\n")
    return tmp_path / "net.cfg"


def test_the_grid_colours_the_cells_that_see_something(oncelook, colour_model, tmp_path):
    # Letterboxed, this covers the middle two of the four rows, in cells of 200 pixels.
    picture = Image.new("RGB", (800, 400))
    picture.paste((255, 0, 0), (450, 50, 550, 150))
    picture.paste((0, 255, 0), (250, 250, 350, 350))
    picture.save(tmp_path / "a.png")
    oncelook("detect", "-m", colour_model, "a.png", "--show-grid", "-o", "out")
    grid = Image.open(tmp_path / "out/grids/a_0.png")
    assert grid.size == picture.size
    corners = {
        (x, y): grid.getpixel((200 * x + 190, 200 * y + 190)) for x in range(4) for y in (0, 1)
    }
    assert {cell for cell, pixel in corners.items() if len(set(pixel)) > 1} == {(2, 0), (1, 1)}
    assert math.dist(corners[2, 0], corners[1, 1]) > 100


def node_texts(file):
    nodes = ET.parse(file).findall(f".//{SVG}g[@class='node']")
    return [" ".join(" ".join(text.text for text in n.iter(f"{SVG}text")).split()) for n in nodes]


@needs_dot
def test_the_diagram_shows_each_layer_with_its_shape(oncelook, colour_model, tmp_path):
    name = 'a; touch ran "$(x)".svg'
    oncelook("info", "-m", colour_model, "--diagram", name)
    shapes = [
        text.split()[-1].replace("\N{MULTIPLICATION SIGN}", "x")
        for text in node_texts(tmp_path / name)
    ]
    assert shapes == ["3x64x64", "3x4x4", "7x4x4", "7x4x4"]
    assert not (tmp_path / "ran").exists()


@needs_dot
def test_the_diagram_of_yolov3_fits_a_screen_across(oncelook, test_data, tmp_path):
    oncelook("info", "-m", test_data / "models/cfg/yolov3.cfg", "--diagram", "net.svg")
    assert len(node_texts(tmp_path / "net.svg")) == 108
    assert int(ET.parse(tmp_path / "net.svg").getroot().get("width").removesuffix("pt")) < 1400


def test_without_graphviz_the_error_says_what_to_install(oncelook, colour_model, tmp_path):
    arguments = ["info", "-m", colour_model, "--diagram", "net.svg"]
    assert "graphviz" in oncelook(*arguments, status=1, env={"PATH": str(tmp_path)}).stderr
    assert not (tmp_path / "net.svg").exists()
