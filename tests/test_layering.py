"""A folder includes only what docs/architecture.md lets it, and what those include."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def allowed_folders():
    rows = re.findall(
        r"^\| `src/(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M
    )
    direct = {folder: set(re.findall(r"`(\w+)`", uses)) for folder, uses in rows}

    def reach(folder):
        return {folder}.union(*map(reach, direct[folder]))

    return {folder: reach(folder) | {"oncelook"} for folder in direct}


def includes(folder, pattern=r'#include "(\w+/[^"]+)"'):
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp")]
    assert files, folder
    return [(path, name) for path in files for name in re.findall(pattern, path.read_text())]


def outside(folder, prefixes):
    return [(path, name) for path, name in includes(folder) if not name.startswith(tuple(prefixes))]


def test_each_source_folder_keeps_to_its_row():
    allowed = allowed_folders()
    assert set(allowed) == {path.name for path in (ROOT / "src").iterdir()}
    for folder, uses in allowed.items():
        assert outside(f"src/{folder}", [f"{name}/" for name in uses]) == []


def test_kernels_know_no_graph():
    assert outside("src/cpu/kernels", ["cpu/kernels/", "base/"]) == []


def test_the_command_line_and_the_public_headers_use_only_public_headers():
    assert outside("cli", ["oncelook/"]) == []
    assert outside("include", ["oncelook/"]) == []
    assert includes("include", r"#include <(\w*[./].*)>") == []


def test_only_the_media_folder_uses_codecs():
    codecs = r"#include <(jpeglib\.h|png\.h|tiffio\.h|webp/.*)>"
    assert {path.parent.name for path, _ in includes("src", codecs)} == {"media"}
