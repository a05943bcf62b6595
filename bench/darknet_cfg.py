"""Reads a Darknet .cfg, apart from the engine's own reader, for the tools that check the engine."""

import re
from dataclasses import dataclass, field

HEADS = ("yolo", "Gaussian_yolo", "region", "detection")
BATCH_NORM_EPSILON = 1e-5


@dataclass
class Section:
    kind: str
    keys: dict[str, str] = field(default_factory=dict)

    def integer(self, key: str, default: int = 0) -> int:
        return int(self.keys.get(key, default))

    def integers(self, key: str) -> list[int]:
        return [int(item) for item in self.keys[key].split(",")]

    @property
    def activation(self) -> str:
        weighted = self.kind in ("convolutional", "connected", "local")
        return self.keys.get("activation", "logistic" if weighted else "linear")

    @property
    def border(self) -> int:
        """The zeros on each side of a convolution's input."""
        return self.integer("size", 1) // 2 if self.integer("pad") else self.integer("padding")


def read_sections(text: str) -> list[Section]:
    """The first is [net], and the others are the layers."""
    sections: list[Section] = []
    for line in text.splitlines():
        line = re.sub(r"\s|[#;].*", "", line)
        if line.startswith("["):
            sections.append(Section(line.strip("[]")))
        elif "=" in line:
            key, value = line.split("=", 1)
            sections[-1].keys.setdefault(key, value)
    return sections


def with_keys(text: str, **values: object) -> str:
    """The .cfg with new values for keys that it has."""
    for key, value in values.items():
        text = re.sub(rf"(?m)^{key}\s*=.*$", f"{key}={value}", text)
    return text
