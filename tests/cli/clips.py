"""Videos of moving squares, a model that finds them, and FFmpeg's programs as the oracle."""

import json
import struct
import subprocess

import numpy as np
from squares import BLUE, GREEN, NAMES, RED

WIDTH, HEIGHT, SIDE = 160, 96, 15
CFG = f"""[net]
width={WIDTH}
height={HEIGHT}
channels=3

[convolutional]
filters=24
size={SIDE}
stride=2
pad=1
activation=linear

[yolo]
mask=0,1,2
anchors={SIDE},{SIDE},{SIDE},{SIDE},{SIDE},{SIDE}
classes=3
num=3
"""
FRAMES = 60
# Colour, first centre and step. Red and green cross, and all but blue pass behind a post.
PATHS = [
    (RED, (12, 20), (2, 0.5)),
    (GREEN, (146, 24), (-2, 0.5)),
    (RED, (146, 84), (-2, 0)),
    (BLUE, (20, 86), (0, -0.5)),
]
POST = slice(104, 110)


def write_model(folder):
    """Scores each place by how much of a square around it is filled with one anchor's colour."""
    weights = np.zeros((3, 8, 3, SIDE, SIDE), np.float32)
    weights[:, 4] = 20 * np.eye(3)[..., None, None]
    biases = np.zeros((3, 8), np.float32)
    biases[:, 4], biases[:, 5:] = -16, 20 * np.eye(3) - 10
    header = struct.pack("<iiiq", 0, 2, 0, 0)
    numbers = biases.tobytes() + (weights / np.float32(SIDE**2)).tobytes()
    (folder / "moving.weights").write_bytes(header + numbers)
    (folder / "moving.names").write_text("\n".join(NAMES) + "\n")
    (folder / "moving.cfg").write_text(CFG)
    return folder / "moving.cfg"


def centres(frame):
    return [(int(x + dx * frame), int(y + dy * frame)) for _, (x, y), (dx, dy) in PATHS]


def draw(frame):
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for (colour, *_), (x, y) in zip(PATHS, centres(frame), strict=True):
        pixels[y - 7 : y + 8, x - 7 : x + 8] = colour
    pixels[:, POST] = 0
    return pixels


def ffmpeg(*arguments, **options):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def write_clip(path, *options):
    pixels = b"".join(draw(frame).tobytes() for frame in range(FRAMES))
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r 25 -i -".split()
    ffmpeg(*source, *options, path, input=pixels)
    return path


def probe(path):
    """The streams by kind, each with the times of its frames. Fails if any cannot be decoded."""
    entries = "stream:frame=stream_index,best_effort_timestamp_time"
    command = ["ffprobe", "-v", "error", "-show_entries", entries, "-of", "json", str(path)]
    result = subprocess.run(command, check=True, capture_output=True)
    assert result.stderr == b""
    found = json.loads(result.stdout)
    for stream in found["streams"]:
        frames = [f for f in found["frames"] if f["stream_index"] == stream["index"]]
        stream["times"] = [float(frame["best_effort_timestamp_time"]) for frame in frames]
    return {stream["codec_type"]: stream for stream in found["streams"]}
