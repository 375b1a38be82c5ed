"""The recordings and references that the page lists. They live here, so a reload loses none."""

import dataclasses
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from jaxpain.app import playback, scoring
from jaxpain.app.jobs import Job
from jaxpain.app.scoring import Choice, Scored
from jaxpain.app.uploads import Upload
from jaxpain.errors import InputError
from jaxpain.inference.predictor import Predictor, Rest
from jaxpain.runtime.files import Settings


@dataclass
class Reference:
    upload: Upload
    reading: Job[Rest | None]

    def rest(self) -> Rest | None:
        """One worker takes the jobs in turn, so a later job finds the reading over."""
        if self.reading.fault:
            raise InputError(self.reading.fault)
        return self.reading.result

    def describe(self) -> Settings:
        return {"id": self.upload.id, "name": self.upload.name, **self.reading.describe()}


@dataclass
class Recording:
    upload: Upload
    scoring: Job[Scored]
    reference: Reference | None
    choice: Choice | None = None
    version: int = 0  # how often it has been scored again
    video: Job[Path] | None = None  # prepared when it is first watched

    @property
    def jobs(self) -> list[Job]:
        return [job for job in (self.scoring, self.video) if job]

    def describe(self) -> Settings:
        return {
            "id": self.upload.id,
            "name": self.upload.name,
            "version": self.version,
            "reference": self.reference.upload.id if self.reference else None,
            "face": self.choice.face if self.choice else None,
            "video": self.video.describe() if self.video else None,
            **self.scoring.describe(),
            **(self.scoring.result.shown if self.scoring.result else {}),
        }


class Session:
    def __init__(self, predictor: Predictor, folder: Path) -> None:
        self.predictor, self.folder = predictor, folder
        self.recordings: dict[str, Recording] = {}
        self.references: dict[str, Reference] = {}
        self._reference: Reference | None = None
        self._scorer, self._converter = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    @property
    def reference(self) -> Reference | None:
        """The one that new recordings get."""
        return None if self._reference and self._reference.reading.fault else self._reference

    @reference.setter
    def reference(self, reference: Reference | None) -> None:
        self._reference = reference

    def describe(self) -> Settings:
        return {
            "recordings": [recording.describe() for recording in self.recordings.values()],
            "references": [reference.describe() for reference in self.references.values()],
            "reference": self.reference.upload.id if self.reference else None,
        }

    def add_recording(self, upload: Upload) -> None:
        upload = _renamed(upload, {other.upload.name for other in self.recordings.values()})
        job = self._score(upload, self.reference, None)
        self.recordings[upload.id] = Recording(upload, job, self.reference)

    def add_reference(self, upload: Upload) -> None:
        upload = _renamed(upload, {other.upload.name for other in self.references.values()})
        reading = Job(self._scorer, upload, lambda: self.predictor.rest(upload.path))
        self.reference = self.references[upload.id] = Reference(upload, reading)

    def rescore(self, old: Recording, reference: Reference | None, choice: Choice | None) -> None:
        old.scoring.stop()
        job = self._score(old.upload, reference, choice)
        self.recordings[old.upload.id] = dataclasses.replace(
            old, scoring=job, reference=reference, choice=choice, version=old.version + 1
        )

    def prepare_video(self, recording: Recording) -> None:
        upload = recording.upload
        recording.video = recording.video or Job(
            self._converter,
            upload,
            lambda: playback.playable(upload.path, upload.folder / "playable.mp4"),
        )

    def remove(self, recording: Recording) -> None:
        del self.recordings[recording.upload.id]
        for job in recording.jobs:
            job.stop(then=recording.upload.delete)

    def write_sheet(self) -> Path:
        """scores.csv, of the recordings that are finished."""
        results = {
            recording.upload.name: result
            for recording in self.recordings.values()
            if (result := recording.scoring.result or recording.scoring.fault)
        }
        scoring.write_sheet(self.predictor, results, path := self.folder / "scores.csv")
        return path

    def close(self) -> None:
        for recording in list(self.recordings.values()):
            self.remove(recording)
        for reference in self.references.values():
            reference.reading.stop(then=reference.upload.delete)
        self._scorer.shutdown()
        self._converter.shutdown()

    def _score(
        self, upload: Upload, reference: Reference | None, choice: Choice | None
    ) -> Job[Scored]:
        def work() -> Scored:
            rest = reference.rest() if reference else None
            return scoring.score(self.predictor, upload, rest, choice)

        return Job(self._scorer, upload, work)


def _renamed(upload: Upload, taken: set[str]) -> Upload:
    """Cameras reuse their names, and each row needs one of its own."""
    name, (stem, suffix), count = upload.name, os.path.splitext(upload.name), 1
    while name in taken:
        count += 1
        name = f"{stem} ({count}){suffix}"
    return dataclasses.replace(upload, name=name)
