import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest


class Mirror(BaseHTTPRequestHandler):
    """Redirects first, as the real hosts do."""

    def do_GET(self):
        folder, name = self.path.rsplit("/", 1)
        if folder != "/moved":
            self.server.requests.append(name)
            self.send_response(302)
            self.send_header("Location", f"/moved/{name}")
            self.end_headers()
        elif name in self.server.files:
            self.send_response(200)
            self.send_header("Content-Length", len(self.server.files[name]) + self.server.shortfall)
            self.end_headers()
            self.wfile.write(self.server.files[name])
        else:
            self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(run, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.requests, server.shortfall = {}, [], 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("ONCELOOK_MIRROR", f"http://me:secret@127.0.0.1:{server.server_port}/m")
        yield server
        server.shutdown()


def test_with_no_network_the_error_says_what_to_put_where(run, picture, tmp_path):
    message = run("detect", picture(), status=1).stderr
    assert (
        "https://github.com/AlexeyAB/darknet/releases/download/yolov4/yolov4-tiny.weights"
        in message
    )
    assert str(tmp_path / "cache/yolov4-tiny.weights") in message
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("files", "shortfall", "cause"),
    [
        ({}, 0, "404"),
        ({"yolov4.onnx": b"<html>"}, 0, "digest"),
        ({"yolov4.onnx": b"x"}, 9, "9 bytes"),
    ],
)
def test_a_failed_download_leaves_nothing(run, mirror, files, shortfall, cause):
    mirror.files, mirror.shortfall = files, shortfall
    message = run("models", "yolov4-onnx", status=1).stderr
    assert cause in message
    assert "secret" not in message
    assert list(Path("cache").iterdir()) == []


def test_listing_downloads_nothing(run, mirror):
    listing = json.loads(run("models", "--json", "-").stdout)["models"]
    assert (listing[0]["name"], listing[0]["cached"]) == ("yolov4-tiny", False)
    assert mirror.requests == []


def test_an_unknown_name_gets_the_known_ones(run):
    assert "yolov4-tiny" in run("info", "-m", "yolov99", status=1).stderr
    assert "yolov4-tiny" in run("models", "yolov99", status=2).stderr


@pytest.mark.parametrize("name", ["yolo-fastest-1.1", "yolo-fastest-1.1-xl"])
def test_a_real_model_is_downloaded_once(run, mirror, picture, test_data, name):
    folder = test_data / "models/darknet"
    mirror.files = {
        file: (folder / file).read_bytes() for file in [f"{name}.cfg", f"{name}.weights"]
    }
    for _ in range(2):
        run("detect", "-m", name, picture())
    assert mirror.requests == list(mirror.files)
