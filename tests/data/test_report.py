"""The HTML report, as text and in Chromium."""

import pytest
from PIL import Image
from scenes import write_scene

HOSTILE = ['</title><script>document.title="run"</script>', '=1+1 "é" <img src=x> &amp;']


@pytest.fixture
def report(oncelook, tmp_path):
    """One picture with one of everything: found, missed, confused and a false alarm."""
    picture = 'a<b>"Ö".png'
    Image.new("RGB", (1600, 400), (20, 60, 200)).save(tmp_path / picture)
    boxes = [[100 + 400 * i, 100, 200, 200] for i in range(4)]
    labels = {
        "images": [{"id": 1, "file_name": picture, "width": 1600, "height": 400}],
        "categories": [{"id": i, "name": name} for i, name in enumerate([*HOSTILE, "unused"])],
        "annotations": [
            {"image_id": 1, "category_id": category, "bbox": box}
            for category, box in zip((0, 1, 1), boxes, strict=False)
        ],
    }
    results = [{"image_id": 1, "category_id": 0, "bbox": boxes[i], "score": 0.9} for i in (0, 2, 3)]
    oncelook("eval", *write_scene(tmp_path, labels, results), "--report", "out/report.html")
    return tmp_path / "out/report.html"


def test_the_page_stands_alone_and_names_stay_text(report):
    page = report.read_text()
    assert "1 missed, 1 false, 1 of the wrong class, 1 found" in page
    assert page.count("href=") == page.count('href="data:image/jpeg;base64,') == 1
    for markup in ("<script", "<img", "<link", "a<b>"):
        assert markup not in page


@pytest.mark.full
def test_the_page_works_in_a_browser(report, browser, tmp_path):
    def find(selector):
        return browser.find_elements("css selector", selector)

    browser.set_window_size(1200, 900)
    browser.get(report.as_uri())
    assert browser.title == "results.json on labels.json"
    assert browser.get_log("browser") == []
    assert {cell.text for cell in find("#classes tbody th")} == {*HOSTILE, "unused"}
    assert "n/a" in find("#classes tbody tr")[-1].text
    assert len(find("#precision polyline")) == 3
    assert len(find("#confusion rect")) == 4
    for kind in ("found", "missed", "alarm", "confused"):
        assert [box.is_displayed() for box in find(f"figure .{kind} rect")] == [True]

    find("figure svg")[0].screenshot(str(tmp_path / "shot.png"))
    shot = Image.open(tmp_path / "shot.png").convert("RGB")
    assert shot.getpixel((5, shot.height - 5)) == pytest.approx((20, 60, 200), abs=8)

    browser.set_window_size(500, 800)
    assert browser.execute_script("return document.body.scrollWidth <= window.innerWidth")
