"""A saved model on a recording, by the path that its training videos took."""

import functools
import itertools
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jaxpain.data.source import Clip, Recording, Segment
from jaxpain.errors import InputError
from jaxpain.face import judge
from jaxpain.face.calibrate import NO_CORRECTION, LandmarkMap
from jaxpain.face.landmarks import Shapes
from jaxpain.face.measures import places, require_measures
from jaxpain.face.preprocess import Preprocessor, TrackedFrame
from jaxpain.face.register import Registration
from jaxpain.inference import built_in, episodes, storage, widths
from jaxpain.inference.frame_log import FrameLog
from jaxpain.inference.prediction import Prediction
from jaxpain.inference.stream import Stream
from jaxpain.inference.tracking import Pass
from jaxpain.methods.scorers import Scorer, Scores
from jaxpain.runtime import files
from jaxpain.runtime.threads import cores, parallel_map

REFERENCES_KEPT = 8
RECORDINGS_AT_ONCE = 8  # each keeps up to three cores busy
WRONG_FACE = "its landmarks show another face than the one that was followed"
WRONG_REFERENCE = "the reference shows someone else"
SYNTHETIC = "synthetic model: this score says nothing about pain"


@dataclass
class Rest:
    """What a reference showed."""

    features: np.ndarray
    looks: judge.Looks


Reference = files.PathLike | Segment | Rest | None


class Predictor:
    """A model, with the whole path from pixels to scores. The built-in one has no `folder`."""

    def __init__(self, run: files.PathLike) -> None:
        path = files.absolute(run)
        folder = path if (path / storage.DESCRIPTION).exists() else path / "model"
        self.folder = folder if folder.exists() else None
        if not self.folder and str(run) != built_in.NAME:
            raise InputError(
                f"{run} holds no model. Give the folder of a finished run, or grimace."
            )
        saved = storage.load_model(self.folder) if self.folder else built_in.open_model()
        self.model, self.card, self._landmark_map = saved
        if self.model.encoder:
            self.model.encoder.extract  # noqa: B018  # starts the copy, which runs by itself
        self._register = Registration(self.card.mean_shape)
        # A second of face, unless the model learned from less.
        self.least_frames = min(self.card.shortest_clip, math.ceil(self.card.fps))

    def predict(
        self, video: files.PathLike, reference: Reference = None, face: int | None = None
    ) -> Prediction:
        """Scores a video or a photograph, or a face table if the model learned from those.

        Args:
          video: the file to score.
          reference: a recording of the same person at rest, for a model that takes one.
          face: which of several faces to follow, from 1 at the left. By default, the largest.

        Returns:
          The scores, their intervals, a status and the curves over time.

        Raises:
          InputError: if a file is missing or damaged, or the reference shows no usable face.

        Example:
          >>> result = jaxpain.load("runs/study").predict("visit.mp4")  # doctest: +SKIP
          >>> result.scores["VAS"], result.status  # doctest: +SKIP
          (3.2, 'ok')
        """
        segment = Segment(Recording.of(Path(video)), face=face)
        (result,) = self._score([segment], [self.rest(reference)])
        if isinstance(result, InputError):
            raise result
        return result

    def predict_clips(
        self, clips: Sequence[Clip], reference: Reference = None
    ) -> Iterator[tuple[int, Prediction | InputError]]:
        """Scores the rows of a study. A recording is decoded once, however many rows name it.

        Args:
          clips: the rows, as a reader of manifests or archives gives them. Their own references
            are used if the model takes one.
          reference: for the rows that have none.

        Yields:
          Each row's place in `clips`, with its prediction or the fault that it has instead. The
          rows of one recording come together.
        """
        by_recording: dict[Recording, list[int]] = {}
        for place, clip in enumerate(clips):
            by_recording.setdefault(clip.segment.recording, []).append(place)
        usual, read_rest = self.rest(reference), functools.lru_cache(REFERENCES_KEPT)(self.rest)
        abandoned = threading.Event()

        def score(rows: list[int]) -> dict[int, Prediction | InputError]:
            rests, results = dict[int, Rest | None](), dict[int, Prediction | InputError]()
            for place in rows:
                own = clips[place].reference if self.model.takes_reference else None
                try:
                    rests[place] = read_rest(own) if own else usual
                except (InputError, OSError) as error:
                    results[place] = InputError(str(error))
            try:
                segments = [clips[place].segment for place in rests]
                found = self._score(segments, list(rests.values()), abandoned) if rests else []
            except (InputError, OSError) as error:
                found = [InputError(str(error))] * len(rests)
            return results | dict(zip(rests, found, strict=True))

        groups, workers = by_recording.values(), min(cores(), RECORDINGS_AT_ONCE)
        many = parallel_map(score, groups, workers, workers, abandoned)
        for results in many if len(groups) > 1 else map(score, groups):
            yield from results.items()

    def _score(
        self,
        segments: Sequence[Segment],
        rests: Sequence[Rest | None],
        abandoned: threading.Event | None = None,
    ) -> list[Prediction | InputError]:
        """Segments of one recording. Each is finished as it ends, which frees its features."""
        recording = segments[0].recording
        given = recording.landmarks() if recording.landmarks else None
        # A model that learned from the tracker's points is given those.
        uses_given = given and (self.landmark_map is not NO_CORRECTION or self.card.synthetic)
        tracked = Pass(
            recording,
            segments,
            lambda one: self.preprocessor(one.face, one.track or (given if uses_given else None)),
            self.model.measures,
        )
        begun, done = dict[int, tuple[Scorer, FrameLog]](), dict[int, Prediction]()
        for place, preprocess, batch, is_last in tracked:
            if abandoned and abandoned.is_set():
                raise CancelledError
            if place not in begun:
                features = rest.features if (rest := rests[place]) else None
                begun[place] = self.model.scorer(self.card.longest_clip, features), FrameLog()
            scorer, log = begun.pop(place) if is_last else begun[place]
            scorer.extend(self.features_of(batch))
            log.extend(batch)
            if is_last:
                facts = segments[place], preprocess, scorer, log, rests[place], given
                done[place] = self._finish(*facts)
        recording.require_filmed(given or {}, tracked.last_frame)
        results: list[Prediction | InputError] = []
        for place, segment in enumerate(segments):
            try:
                segment.require_filmed(place in done, tracked.seconds)
                results.append(replace(done[place], filmed=tracked.filmed))
            except InputError as error:
                results.append(error)
        return results

    def _finish(
        self,
        segment: Segment,
        preprocess: Preprocessor,
        scorer: Scorer,
        log: FrameLog,
        rest: Rest | None,
        given: Mapping[int, Shapes] | None,
    ) -> Prediction:
        refusal = self._refusal(preprocess, log.scored, rest)
        if given and not refusal and log.strays_from(given):
            refusal = WRONG_FACE
        found = Scores({}, {}) if refusal else scorer.finish()
        scores = {scale.name: found.video.get(scale.name) for scale in self.model.scales}
        measured = self.card.reference_widths if rest else self.card.widths
        intervals = {
            scale.name: widths.interval(found.video[scale.name], measured[scale.name], scale)
            if scale.name in found.video and scale.name in measured
            else None
            for scale in self.model.scales
        }
        shares = judge.shares(preprocess.verdicts) * (refusal != judge.NO_FACE)
        remarks = [refusal or "ok", *found.remarks, *shares, *self.remarks(preprocess)]
        if rest and not refusal and not measured and self.folder:
            remarks.append("no interval, because none was measured with a reference in training")
        table, status = log.table(found.frames), "; ".join(remarks)
        raised = episodes.of_each(table, self.model.scales, self.model.reversed_scales)
        result = Prediction(scores, intervals, status, table, raised, log.landmarks(), segment)
        if (activity := self.model.activity) and not refusal:
            result.summary = episodes.summary(table, raised, self.model.scales[0].name, activity)
        return result

    def stream(self, reference: Reference = None, face: int | None = None) -> Stream:
        """Starts scoring frames that come one at a time, as from a camera.

        Args:
          reference: a recording of the same person at rest, for a model that takes one.
          face: which of several faces to follow, from 1 at the left. By default, the largest.

        Returns:
          A stream for one recording. Give each frame to its `push`.

        Example:
          >>> stream = jaxpain.load("runs/study").stream()  # doctest: +SKIP
          >>> stream.push(frame, time=0.04)  # doctest: +SKIP
          {'VAS': 0.4}
        """
        require_measures("A stream", None, self.model.measures)
        rest, preprocess = self.rest(reference), self.preprocessor(face)
        scorer = self.model.scorer(self.card.longest_clip, rest.features if rest else None)

        def remarks(preprocess: Preprocessor) -> list[str]:
            if rest and judge.is_someone_else(preprocess.looks, rest.looks, frames=1):
                raise InputError(f"Cannot go on: {WRONG_REFERENCE}. Give one of the same person.")
            return [*scorer.remarks, *self.remarks(preprocess)]

        return Stream(preprocess, self.features_of, scorer, remarks, self.card.fps)

    def preprocessor(
        self, face: int | None = None, landmarks: Mapping[int, Shapes] | None = None
    ) -> Preprocessor:
        if face and self.model.measures:
            raise InputError("A face table is read for its largest face. Leave out face.")
        views = [self.model.view] if self.model.view else []
        return Preprocessor(
            self.card.fps, self._register, views, self.landmark_map, landmarks, face
        )

    def remarks(self, preprocess: Preprocessor) -> list[str]:
        remarks = {
            "other people in view": preprocess.saw_others,
            "landmarks as given, so frames were not judged": preprocess.takes_landmarks,
            "partial PSPI": self.card.partial_pspi,
            SYNTHETIC: self.card.synthetic,
        }
        return [remark for remark, holds in remarks.items() if holds]

    def rest(self, reference: Reference) -> Rest | None:
        """Reads a reference, so that it can serve many recordings."""
        if reference is None or isinstance(reference, Rest):
            return reference
        if not self.model.takes_reference:
            raise InputError(f"A {self.card.method} model takes no reference. Train with pooled.")
        if not isinstance(reference, Segment):
            reference = Segment(Recording.of(Path(reference)))
        preprocess = self.preprocessor(reference.face)
        tracked = Pass(reference.recording, [reference], lambda _: preprocess, self.model.measures)
        batches = (self.features_of(batch.frames) for batch in tracked)
        most = self.model.most_reference_frames
        rows = list(itertools.islice(itertools.chain.from_iterable(batches), most))
        if reason := judge.refusal(preprocess.verdicts.copy()) or (None if rows else judge.NO_FACE):
            path = reference.recording.path
            raise InputError(f"{path} cannot be a reference ({reason}). Give another one.")
        return Rest(np.array(rows), preprocess.looks)

    def features_of(self, batch: list[TrackedFrame]) -> np.ndarray:
        """The model's features of the usable frames, at its frame rate."""
        used, view = [tracked for tracked in batch if tracked.rows], self.model.view
        if not used:
            return np.zeros((0, 0))
        if wanted := self.model.measures:
            measured = filter(None, (tracked.measured for tracked in used))
            values = np.array([one.values[places(wanted, one.measures)] for one in measured])
            features = self.model.features(values, np.zeros(0))
        else:
            faces = np.array([tracked.faces[view] for tracked in used] if view else [])
            features = self.model.features(faces, np.array([tracked.landmarks for tracked in used]))
        return features.repeat([tracked.rows for tracked in used], axis=0)

    @functools.cached_property
    def landmark_map(self) -> LandmarkMap:
        return self._landmark_map()

    def _refusal(self, preprocess: Preprocessor, scored: int, rest: Rest | None) -> str | None:
        if reason := judge.refusal(preprocess.verdicts):
            return reason
        if rest and judge.is_someone_else(preprocess.looks, rest.looks, scored):
            return WRONG_REFERENCE
        is_whole = preprocess.verdicts.total() == preprocess.verdicts[judge.USED]
        if not (is_whole and self.model.scores_one_frame) and scored < self.least_frames:
            return f"too few frames with a face: {scored}, and the model needs {self.least_frames}"
        return None


def load(run: files.PathLike) -> Predictor:
    """Opens a trained model, or the built-in one. Nothing is written to its folder.

    Args:
      run: the folder of a finished run, its `model/` folder on its own, or "grimace".

    Returns:
      An object whose `predict` scores a file, and whose `stream` scores a camera.

    Example:
      >>> jaxpain.load("runs/study").predict("visit.mp4").scores  # doctest: +SKIP
      {'VAS': 3.2}
    """
    return Predictor(run)
