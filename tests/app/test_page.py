"""The page, as a user works it."""

import io
import re
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.face import decode

expect = pytest.importorskip("playwright.sync_api").expect
TRAINED = Path(__file__).parent.parent / "stored/format_2/pooled"
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files)
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
COUNT_UNANSWERED = """() => {
  const { send } = WebSocket.prototype;
  let unanswered = (window.mostUnanswered = 0);
  WebSocket.prototype.send = function (message) {
    send.call(this, message);
    if (typeof message === "string") return;
    mostUnanswered = Math.max(mostUnanswered, ++unanswered);
    this.addEventListener("message", () => unanswered--, { once: true });
  };
}"""
BRIGHTNESS = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(video, 0, 0, 1, 1);
  return pen.getImageData(0, 0, 1, 1).data[1];
}"""


def add(page, *paths, button="Add videos"):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).press("Enter")
    chooser.value.set_files(paths)


def open_video(page, path):
    add(page, path)
    expect(page.locator("#play")).to_be_enabled()
    page.wait_for_function("() => video.readyState >= 2")


def download(page, link):
    with page.expect_download() as started:
        page.get_by_role("link", name=link, exact=True).click()
    return Path(started.value.path()).read_bytes()


def wait_for_polls(page):
    """By the end of the second, the page has acted on the first."""
    for _ in range(2):
        page.wait_for_event("response", lambda response: response.url.endswith("/state"))


def expect_frame(page, frame):
    expect(page.locator("#position")).to_have_text(re.compile(f"frame {frame}$"))


def expect_states(page, *states):
    rows = page.locator("#list a")
    for place, state in enumerate(states):
        expect(rows.nth(place)).to_have_attribute("data-state", state)
    expect(rows).to_have_count(len(states))


def brightening(path, codec="h264", is_uneven=False, first=0, rotation=0):
    """Each frame is brighter than the last, which tells them apart. H.264 reorders them."""
    tick = Fraction(1, 30_000) if codec == "h264" else Fraction(1, 30)
    gaps = [1001, 4004, 300] * 3 if is_uneven else [round(1.001 / 30 / tick)] * 9
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 30, width=64, height=48, time_base=tick)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, start in enumerate(np.cumsum([30 * first, *gaps]).tolist()):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 20 + 22 * number, np.uint8))
            frame.pts, frame.time_base = start, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def predicted(media, out, monkeypatch, *arguments):
    monkeypatch.chdir(media)
    cli.main(["predict", "grimace", *arguments, f"--out={out}"])
    return (out / "scores.csv").read_bytes()


def test_a_batch_gives_the_tables_of_predict_and_survives_a_reload(
    page, media, tmp_path, monkeypatch
):
    expect(page.get_by_text("Drop videos here")).to_be_visible()
    expect(page.get_by_text("A research tool")).to_be_visible()
    names = ["cut.mp4", "visit.mp4", "nobody.mp4"]
    add(page, *(media / name for name in names))
    sheet = predicted(media, tmp_path, monkeypatch, *names)
    expect_states(page, "failed", "scored", "refused")
    rows = page.locator("#list a")
    rows.nth(1).click()
    page.reload()

    cut, visit, nobody = pd.read_csv(io.BytesIO(sheet)).drop_duplicates("video").itertuples()
    expect(rows.nth(0)).to_contain_text(cut.status)
    expect(rows.nth(1)).to_contain_text(f"grimace {visit.score:.1f} {visit.status}")
    expect(page.locator("#scores")).to_contain_text(f"episodes{visit.episodes:.0f}")
    expect(rows.nth(2)).to_contain_text(f"No score: {nobody.status}")
    assert download(page, "Download scores.csv") == sheet
    for link in ("Frames", "Episodes"):
        (table,) = tmp_path.glob(f"visit-*.{link.lower()}.csv")
        assert download(page, link) == table.read_bytes()


def test_a_reference_serves_the_videos_that_are_listed(page, media, tmp_path, monkeypatch):
    add(page, media / "visit.mp4")
    add(page, media / "nobody.mp4", button="Add a recording at rest")
    expect(page.locator("#rest-status")).to_contain_text("nobody.mp4 cannot be a reference")
    add(page, media / "rest.mp4", button="Add a recording at rest")
    page.get_by_role("button", name="Use it for every video listed").click()
    expect(page.locator("#list a[data-state=scored]")).to_contain_text("compared with rest.mp4")
    sheet = predicted(media, tmp_path, monkeypatch, "visit.mp4", "--reference=rest.mp4")
    assert download(page, "Download scores.csv") == sheet


def test_the_video_and_its_curves_share_one_cursor(page, media, grimace):
    result = grimace.predict(media / "visit.mp4")
    last = len(result.frames) - 1
    page.set_viewport_size({"width": 768, "height": 1024})
    open_video(page, media / "visit.mp4")
    assert page.evaluate("document.documentElement.scrollWidth") <= 768

    for key, frame in [("End", last), ("ArrowLeft", last - 1), ("Home", 0), ("ArrowRight", 1)]:
        page.keyboard.press(key)
        expect_frame(page, frame)
    values = [f"{result.frames[scale.name][1]:.1f}" for scale in grimace.model.curve_scales]
    expect(page.locator("#timeline b")).to_have_text(values)
    page.keyboard.press("l")
    outline = page.locator("#landmarks path")
    expect(outline).to_have_attribute("d", re.compile("^M"))
    x, y = re.match(r"M([\d.]+),([\d.]+)", outline.get_attribute("d")).groups()
    assert [float(x), float(y)] == result.landmarks[1, 0].tolist()

    width = page.locator("#timeline").bounding_box()["width"]
    page.locator("#timeline").click(position={"x": width * 33 / last, "y": 60})
    expect_frame(page, 33)
    expect(page.locator("#caption")).to_have_text("Left out: no face found")
    expect(outline).to_have_attribute("d", "")
    page.locator("#left-out button").first.press("Enter")
    expect_frame(page, 30)

    page.locator("#timeline").press("Home")
    page.keyboard.press("Space")
    expect_frame(page, last)
    expect(page.locator("#play")).to_have_text("Play")


class TestATrainedModel:
    @pytest.fixture
    def app(self, running):
        with running(TRAINED) as app:
            yield app

    def test_it_shows_intervals_and_goes_to_each_episode(self, page, media):
        open_video(page, media / "visit.mp4")
        result = jaxpain.load(TRAINED).predict(media / "visit.mp4")
        score, (low, high) = result.scores["VAS"], result.intervals["VAS"]
        shown = f"VAS {score:.1f} 90% interval {low:.1f} to {high:.1f}"
        expect(page.locator("#list a")).to_contain_text(shown)
        expect(page.locator("#notes")).to_contain_text("synthetic")
        peaks = [round(25 * seconds) for seconds in result.episodes.peak]
        assert len(set(peaks)) > 1
        page.locator("#episodes button").first.click()
        for frame in peaks:
            expect_frame(page, frame)
            page.keyboard.press("ArrowDown")


def test_a_click_on_a_face_follows_that_person(page, media, tmp_path, monkeypatch):
    open_video(page, media / "two.mp4")
    box = page.locator("#faces").bounding_box()
    page.locator("#faces").click(position={"x": 0.75 * box["width"], "y": box["height"] / 2})
    expect(page.locator("#list a[data-state=scored]")).to_contain_text("face 2")
    sheet = predicted(media, tmp_path, monkeypatch, "two.mp4", "--face=2")
    assert download(page, "Download scores.csv") == sheet

    page.get_by_role("button", name="Choose a face").press("Enter")
    expect(page.get_by_role("button", name="Follow face 1")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#list a[data-state=scored]")).to_contain_text("face 1")
    assert download(page, "Download scores.csv") != sheet


def test_another_face_than_the_chosen_one_gets_no_score(page, media):
    open_video(page, media / "joined.mp4")
    page.keyboard.press("End")
    page.get_by_role("button", name="Choose a face").click()
    page.get_by_role("button", name="Follow face 1").click()
    expect(page.locator("#list a[data-state=refused]")).to_contain_text("than the chosen one")
    expect(page.locator("#scores")).to_be_empty()
    sheet = pd.read_csv(io.BytesIO(download(page, "Download scores.csv")))
    assert sheet.score.isna().all()
    assert sheet.status.str.startswith("another face than the chosen one").all()

    page.keyboard.press("Home")
    page.get_by_role("button", name="Choose a face").click()
    page.get_by_role("button", name="Follow face 1").click()
    expect(page.locator("#list a[data-state=scored]")).to_contain_text("face 1")


def test_dropped_names_stay_text_and_removing_deletes_the_copy(page, app, media):
    name, content = "=1+1 <b id=made>Zoë & ../%41.mp4", list((media / "nobody.mp4").read_bytes())
    page.evaluate(DROP, [[name, content], [name, content]])
    expect_states(page, "refused", "refused")
    expect(page.locator("#list b")).to_have_text([name, name.replace(".mp4", " (2).mp4")])
    expect(page.locator("#made")).to_have_count(0)
    assert pd.read_csv(io.BytesIO(download(page, "Download scores.csv"))).video[0] == f"'{name}"

    folders = [row.get_attribute("href")[1:] for row in page.locator("#list a").all()]
    assert all(list(app.temporary.glob(f"*/{folder}/upload.mp4")) for folder in folders)
    for left in (1, 0):
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#list a")).to_have_count(left)
    expect(page.get_by_text("Drop videos here")).to_be_visible()
    assert not any(list(app.temporary.glob(f"*/{folder}")) for folder in folders)


@pytest.mark.parametrize("late", ["video", "curves.json", "landmarks.f32"])
def test_removing_a_recording_while_it_loads_is_no_fault(page, media, late):
    held = []
    page.route(f"**/recordings/*/{late}", lambda route: held.append(route))
    with page.expect_request(f"**/recordings/*/{late}"):
        add(page, media / "rest.mp4")
        if late == "landmarks.f32":
            page.locator("#show-landmarks").check()
    page.get_by_role("button", name="Remove").click()
    expect_states(page)
    for route in held:
        route.continue_()
    wait_for_polls(page)
    expect(page.locator("#problem")).to_be_empty()


def test_a_slow_removal_does_not_open_the_recording_again(page, media):
    open_video(page, media / "rest.mp4")
    page.route("**/recordings/*", lambda route: None)
    page.get_by_role("button", name="Remove").click()
    wait_for_polls(page)
    assert page.locator("#player").is_hidden()


def test_a_double_click_removes_one_recording(page, media):
    add(page, media / "nobody.mp4", media / "nobody.mp4")
    expect_states(page, "refused", "refused")
    page.get_by_role("button", name="Remove").dblclick(delay=200)
    wait_for_polls(page)
    assert page.locator("#list a").count() == 1


def test_a_dropped_folder_keeps_its_paths(page, media, tmp_path):
    for name in ("p1/visit.mp4", "p2/visit.mp4", "p2/.hidden.mp4", "study.csv"):
        (tmp_path / "ward" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "ward" / name).write_bytes((media / "nobody.mp4").read_bytes())
    mouse = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "ward")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 400, "data": dragged})
    expect_states(page, "refused", "refused", "failed")
    names = ["ward/p1/visit.mp4", "ward/p2/visit.mp4", "ward/study.csv"]
    expect(page.locator("#list b")).to_have_text(names)
    expect(page.locator("#list a").last).to_contain_text("is not a video or a photograph")


def test_the_camera_is_scored_and_takes_a_rest(page, app):
    page.evaluate(COUNT_UNANSWERED)
    page.get_by_role("link", name="Camera").click()
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator("#live-status")).to_contain_text("ok")
    expect(page.locator("#live-timeline b").first).to_have_text(re.compile(r"\d\.\d"))
    page.get_by_role("button", name="Take the next 3 seconds as rest").click()
    expect(page.locator("#live-caption")).to_contain_text("Keep the face at rest")
    expect(page.locator("#live-note")).to_have_text(re.compile("^Scores are compared"))
    expect(page.locator("#live-status")).to_contain_text("ok; measured from the reference")
    assert not list(app.temporary.rglob("*.jpg"))

    track = page.evaluate_handle("live.srcObject.getTracks()[0]")
    page.get_by_role("link", name="Recordings").click()
    page.wait_for_function("track => track.readyState === 'ended'", arg=track)
    assert page.evaluate("mostUnanswered") == 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", {}),
        ("uneven.mp4", {"is_uneven": True}),
        ("late.mp4", {"first": 700}),
        ("uneven.mkv", {"is_uneven": True}),
        ("turned.mov", {"rotation": 90}),
        ("old.avi", {"codec": "mpeg4"}),
    ],
)
def test_the_picture_is_of_the_frame_that_was_scored(page, tmp_path, name, options):
    open_video(page, brightening(tmp_path / name, **options))
    frames = [frame.pixels for frame in decode.read_frames(tmp_path / name)]
    assert page.evaluate("[video.videoHeight, video.videoWidth, 3]") == list(frames[0].shape)
    levels = np.array([frame.mean() for frame in frames])
    last = len(frames) - 1
    steps = [("ArrowRight", 1), ("ArrowRight", 2), ("End", last), ("ArrowLeft", last - 1)]
    for key, frame in [*steps, ("Home", 0)]:
        page.keyboard.press(key)
        expect_frame(page, frame)
        page.wait_for_function("() => !video.seeking")
        assert np.abs(levels - page.evaluate(BRIGHTNESS)).argmin() == frame


def test_a_photograph_is_shown(page, shared):
    add(page, shared / "faces/london/001_neutral.jpg")
    expect_states(page, "scored")
    page.wait_for_function("() => video.readyState >= 2 && video.videoWidth === 400")
    expect(page.locator("#play")).to_be_disabled()
