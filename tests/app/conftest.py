"""The app as a user starts it, and a Chromium that minds every error and every request."""

import contextlib
import itertools
import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import cv2
import numpy as np
import pytest

from jaxpain.face import decode
from tests.support import start, write_video

PATIENCE_MILLISECONDS = 30_000


@dataclass
class App:
    process: Popen
    address: str
    temporary: Path

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.communicate(timeout=60)[1]


@pytest.fixture(scope="session")
def running(grimace, tmp_path_factory):
    pytest.importorskip("aiohttp")

    @contextlib.contextmanager
    def run(*args):
        temporary = tmp_path_factory.mktemp("temporary")
        process = start("app", "--no-browser", *args, env=os.environ | {"TMPDIR": str(temporary)})
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            app = App(process, line.split()[-1], temporary)
            yield app
            if process.poll() is None:
                assert app.stop() == ""
        finally:
            process.kill()
            process.wait()

    return run


@pytest.fixture(scope="module")
def app(running):
    with running() as app:
        yield app


@pytest.fixture(scope="session")
def media(clips, shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    film = decode.read_frames(clips / "expressive.mp4")
    frames = [frame.pixels for frame in itertools.islice(film, 40)]
    dark = [np.zeros_like(frames[0])] * 8
    write_video(folder / "visit.mp4", frames[:30] + dark + frames[30:], fps=25)
    write_video(folder / "rest.mp4", frames[:1] * 25, fps=25)
    write_video(folder / "nobody.mp4", dark, fps=25)
    (folder / "cut.mp4").write_bytes((folder / "visit.mp4").read_bytes()[:5000])
    left, right = (
        decode.read_image(shared / f"faces/london/{name}.jpg")
        for name in ("001_neutral", "004_smiling")
    )
    smaller = np.pad(right[::2, ::2], ((100, 100), (100, 100), (0, 0)), constant_values=230)
    write_video(folder / "two.mp4", [np.hstack([left, smaller])] * 25, fps=25)
    alone = np.hstack([np.full_like(left, 230), right])
    write_video(folder / "joined.mp4", [alone] * 5 + [np.hstack([left, right])] * 5, fps=25)
    with (folder / "camera.y4m").open("wb") as camera:
        camera.write(b"YUV4MPEG2 W640 H360 F25:1 C420jpeg\n")
        for frame in frames[:20]:
            camera.write(b"FRAME\n" + cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420).tobytes())
    return folder


@pytest.fixture(scope="module")
def browser(media):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    playwright.expect.set_options(timeout=PATIENCE_MILLISECONDS)
    camera = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={media / 'camera.y4m'}",
    ]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=camera)


@pytest.fixture
def page(browser, app):
    """The app's page, with an empty list."""
    faults, requests = [], []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", faults.append)
        page.on("websocket", lambda socket: requests.append(socket.url.replace("ws", "http", 1)))
        context.on("request", lambda request: requests.append(request.url))
        for recording in context.request.get(f"{app.address}state").json()["recordings"]:
            context.request.delete(f"{app.address}recordings/{recording['id']}")
        context.request.put(f"{app.address}reference", data={"reference": None})
        page.goto(app.address)
        page.wait_for_selector("#model:not(:empty)")
        yield page
    assert not faults
    assert requests and all(url.startswith(app.address) for url in requests)
