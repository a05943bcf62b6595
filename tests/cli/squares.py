"""A tiny Darknet model whose right answers are known, and pictures for it.

It divides a picture into 4x4 cells and finds a red, green or blue square in the middle of a cell.
Each square gets a box of 12/16 of the cell at 0.95, and one of 13/16 at 0.73 for NMS to remove.
"""

import struct

import numpy as np

CFG = """[net]
width=64
height=64
channels=3

[maxpool]
size=16
stride=16
padding=0

[convolutional]
filters=16
size=1
stride=1
activation=linear

[yolo]
mask=0,1
anchors=12,12,13,13
classes=3
num=2
"""
NAMES = ["red", "green", "blue"]
RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)
# Column and row to colour. No flip or turn maps this onto itself.
SCENE = {(0, 0): RED, (3, 1): GREEN, (1, 2): RED}


def write_model(folder):
    weights = np.zeros((2, 8, 3), np.float32)
    biases = np.zeros((2, 8), np.float32)
    weights[0, 4], weights[1, 4], biases[:, 4] = 8, 6, -5
    weights[:, 5:], biases[:, 5:] = 12 * np.eye(3), -6
    header = struct.pack("<iiiq", 0, 2, 0, 0)
    (folder / "squares.weights").write_bytes(header + biases.tobytes() + weights.tobytes())
    (folder / "squares.names").write_text("\n".join(NAMES) + "\n")
    (folder / "squares.cfg").write_text(CFG)
    return folder / "squares.cfg"


def scene(squares=SCENE, width=256, height=128):
    pixels = np.zeros((height, width, 3), np.uint8)
    w, h = width // 16, height // 16
    for (column, row), colour in squares.items():
        pixels[
            (4 * row + 1) * h : (4 * row + 3) * h, (4 * column + 1) * w : (4 * column + 3) * w
        ] = colour
    return pixels


def boxes(record):
    """Names and whole-pixel corners from a line of JSON, in a fixed order."""
    return sorted((d["name"], *map(round, d["box"].values())) for d in record["detections"])


SCENE_BOXES = [("green", 200, 36, 248, 60), ("red", 8, 4, 56, 28), ("red", 72, 68, 120, 92)]
