"""Scores the pictures that the page takes from a camera, and makes a rest of some of them."""

import shutil
from pathlib import Path

import cv2
import numpy as np

from jaxpain.errors import InputError
from jaxpain.face.crop import Image
from jaxpain.inference.predictor import Predictor
from jaxpain.runtime import files, progress

REST_SECONDS = 3
AT_REST = "Scores are compared with the rest that you took."


def read_picture(content: bytes) -> Image:
    encoded = np.frombuffer(content, np.uint8)
    if not content or (pixels := cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)) is None:
        raise InputError("The browser sent a picture that cannot be read. Reload the page.")
    return pixels


class Camera:
    def __init__(self, predictor: Predictor, folder: Path) -> None:
        """The pictures of a rest wait in `folder`, and are read like any other reference."""
        self._predictor, self._pictures = predictor, folder / "rest"
        self._stream, self._note = predictor.stream(), ""
        self._rest_times: list[float] | None = None  # of the pictures so far, while one is taken

    def take_rest(self) -> None:
        self._pictures.mkdir(exist_ok=True)
        self._rest_times = self._rest_times or []

    def push(self, picture: bytes, time: float) -> files.Settings:
        seconds_left = self._add_to_rest(picture, time)
        try:
            values = self._stream.push(read_picture(picture), time)
            status = self._stream.status
        except InputError as error:
            values, status = None, str(error)
        return {"values": values, "status": status, "note": self._note, "restLeft": seconds_left}

    def _add_to_rest(self, picture: bytes, time: float) -> float:
        if (times := self._rest_times) is None:
            return 0
        times.append(time)
        if (seconds_left := times[0] + REST_SECONDS - time) <= 0:
            self._use_rest()
            return 0
        (self._pictures / f"{len(times)}.jpg").write_bytes(picture)
        return seconds_left

    def _use_rest(self) -> None:
        """If it cannot serve, the earlier one stays."""
        try:
            with progress.watcher.set(lambda frames: None):  # no bar in the terminal
                self._stream, self._note = self._predictor.stream(self._pictures), AT_REST
        except InputError as error:
            self._note = str(error).replace(str(self._pictures), "Those three seconds")
        finally:
            self._rest_times = None
            shutil.rmtree(self._pictures)
