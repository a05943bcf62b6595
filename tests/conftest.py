"""What every Python test shares: the program, the test data and the --full option."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_configure(config):
    config.addinivalue_line("markers", "full: slow or needs PyTorch, so runs only with --full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [i for i in items if not i.get_closest_marker("full")]


@pytest.fixture(scope="session", autouse=True)
def _no_downloads(tmp_path_factory):
    """Keeps every run of the program off the network and out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ONCELOOK_MIRROR", "http://127.0.0.1:9")
        patch.delenv("ONCELOOK_CACHE", raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def binary():
    path = Path(os.environ.get("ONCELOOK_BINARY", ROOT / "build" / "oncelook")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is missing: build it, or set ONCELOOK_BINARY")
    return path


@pytest.fixture(scope="session")
def test_data():
    """The folder of real models and pictures."""
    folder = os.environ.get("ONCELOOK_TEST_DATA")
    if not folder:
        pytest.skip("ONCELOOK_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def oncelook(binary, tmp_path):
    """Runs the program in the test's own folder, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [binary, *map(str, arguments)]
        options = {"cwd": tmp_path, "capture_output": True, "text": True} | options
        result = subprocess.run(command, check=False, **options)
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture
def browser():
    from selenium import webdriver

    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs the packages chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Containers have no user namespaces for the sandbox. No host name resolves.
    for flag in ("--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield driver
