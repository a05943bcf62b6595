"""The models of the benchmark, prepared for each runtime and kept for the next run."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import onnx

from darknet_onnx import darknet_to_onnx
from float_twin import float_twin, input_size, without_decode
from stand_in import Array, write_stand_in

Size = tuple[int, int]

# The side of each model's input.
SUITES = {
    "darknet": {
        "yolov2-tiny-voc": 416,
        "yolov3-tiny": 416,
        "yolov3": 416,
        "yolov4-tiny": 416,
        "yolov4": 416,
        "yolov7-tiny": 416,
        "yolo-fastest-1.1-xl": 320,
    },
    "onnx": {"yolov5n": 640, "yolox-nano": 416, "yolov8n": 640, "yolo11n": 640, "yolo26n": 640},
    "untuned": {"yolov2": 416, "yolov4-csp": 512, "yolov7": 640},
}
SIDES = {name: side for suite in SUITES.values() for name, side in suite.items()}
ONNX_SOURCES = {
    "yolov5n": "yolov5n-fp16",
    "yolox-nano": "yolox-nano",
    "yolov8n": "yolov8n-int8",
    "yolo11n": "yolo11n-320-int8",
    "yolo26n": "yolo26n-int8",
}
PNNX = "pnnx==20261020"


@dataclass
class Prepared:
    name: str
    size: Size
    trained: bool
    ours: Path
    # What the peers run: the whole export where it has this size, else the same as `raw_heads`.
    onnx: Path
    raw_heads: Path
    picture: Path


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    """Writes under another name first, so that an interrupted run leaves nothing half made."""
    if not path.exists():
        partial = path.with_name(f"partial-{path.name}")
        write(partial)
        partial.rename(path)
    return path


class Store:
    def __init__(self, data: Path, cache: Path) -> None:
        self.data, self.cache = data, cache
        self.pictures = sorted((data / "coco" / "images").glob("*.jpg"))
        if not self.pictures:
            raise SystemExit(f"{data}: coco/images/ and models/ are needed here. See --help.")
        cache.mkdir(parents=True, exist_ok=True)

    def pixels(self, size: Size) -> Array:
        picture = np.asarray(cv2.imread(str(self.pictures[0])))
        return cv2.dnn.blobFromImage(picture, 1 / 255, size, swapRB=True)

    def prepare(self, name: str, size: Size | None) -> Prepared:
        side = SIDES.get(name, 416)
        width, height = size = size or (side, side)
        heads = self.cache / f"{name}-{width}x{height}.onnx"
        picture = self.cache / f"picture-{width}x{height}.npy"
        cached(picture, lambda path: np.save(path, self.pixels(size)))
        if name in ONNX_SOURCES:
            twin = self.twin(name)
            cached(heads, lambda path: onnx.save(without_decode(onnx.load(twin), *size), path))
            whole = twin if input_size(onnx.load(twin)) == size else heads
            return Prepared(name, size, True, twin, whole, heads, picture)
        trained = self.data / "models" / "darknet" / f"{name}.cfg"
        cfg = trained if trained.exists() else self.stand_in(name, side)
        text, weights = cfg.read_text(), cfg.with_suffix(".weights")
        cached(heads, lambda path: onnx.save(darknet_to_onnx(text, weights, *size), path))
        return Prepared(name, size, cfg == trained, cfg, heads, heads, picture)

    def twin(self, name: str) -> Path:
        source = self.data / "models" / "onnx" / f"{ONNX_SOURCES[name]}.onnx"
        return cached(
            self.cache / f"{name}.onnx", lambda path: onnx.save(float_twin(onnx.load(source)), path)
        )

    def stand_in(self, name: str, side: int) -> Path:
        source = self.data / "models" / "cfg" / f"{name}.cfg"
        if not source.exists():
            raise SystemExit(
                f"{name} is no suite or model of the benchmark, and {source} is absent"
            )
        cfg = cached(self.cache / source.name, lambda path: shutil.copyfile(source, path))
        cached(
            cfg.with_suffix(".weights"),
            lambda path: write_stand_in(cfg.read_text(), self.pixels((side, side))[0], path),
        )
        return cfg

    def ncnn(self, model: Prepared) -> Path:
        """Converts with ncnn's own tool, which also fuses the activations."""
        # Its program stands alone, and its Python package would bring PyTorch.
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", PNNX, "--target"]
        tool = cached(
            self.cache / "pnnx", lambda path: subprocess.run([*install, path], check=True)
        )
        weights = model.raw_heads.with_suffix(".bin")

        def convert(param: Path) -> None:
            with tempfile.TemporaryDirectory(dir=self.cache) as scratch:
                shutil.copyfile(model.raw_heads, Path(scratch, "net.onnx"))
                outputs = [f"ncnnparam={param}", f"ncnnbin={weights}"]
                command = [str(tool / "pnnx" / "pnnx"), "net.onnx", "fp16=0", *outputs]
                subprocess.run(command, cwd=scratch, capture_output=True, check=True)
            # It gives SpaceToDepth the channel order of PyTorch's pixel_unshuffle, not ONNX's.
            param.write_text(re.sub(r"(?m)^(Reorg .*) 1=0", r"\1 1=1", param.read_text()))

        return cached(model.raw_heads.with_suffix(".param"), convert)
