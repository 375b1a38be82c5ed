"""Nested cross-validation of any method. Each finished fit is kept, so a run resumes."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from etils import epath

from jaxpain.errors import InputError
from jaxpain.evaluation import folds as folding
from jaxpain.evaluation import runs
from jaxpain.methods.base import DIVERGED, Job, Method, Model
from jaxpain.runtime import files, hosts, progress
from jaxpain.runtime.files import Arrays, Settings


@dataclass
class Search:
    """What one outer fold's inner fits found, as [candidates, epochs]."""

    errors: np.ndarray  # the validation MAE on the leading scale
    losses: np.ndarray

    def best(self) -> tuple[int, int]:
        if not np.isfinite(self.losses[:, -1]).any() or not np.isfinite(self.errors).any():
            raise InputError(DIVERGED)
        candidate, epoch = np.unravel_index(np.nanargmin(self.errors), self.errors.shape)
        return int(candidate), int(epoch)


@dataclass
class Fold:
    test: np.ndarray
    settings: Settings
    search: Search | None
    outputs: Arrays  # those of `Method.predict`, and under "fact" those of `Method.fit`


class CrossValidation:
    def __init__(
        self, method: Method, folder: epath.Path, groups: np.ndarray | None = None
    ) -> None:
        """`groups` fixes the fold of each unit, which by default is balanced by score."""
        self.method, self._folder, self._candidates = method, folder, method.candidates()
        self._subjects = method.units.subject.to_numpy()
        self._groups = self._cut() if groups is None else groups
        # Leaving one subject out, settings come from the inner fits that lack the subject's group.
        by_person = method.config.eval.protocol == "loso"
        self.folds = (
            np.unique(self._subjects, return_inverse=True)[1] if by_person else self._groups
        )
        self._inner = [
            list(folding.inner_splits(self._groups, self._subjects, group))
            for group in range(self._groups.max() + 1 if self._candidates else 0)
        ]
        for fold in range(self.folds.max() + 1):
            known = ~np.isnan(method.truth[self.folds != fold])
            for scale, is_known in zip(method.scales, known.any(axis=0), strict=True):
                if not is_known:
                    raise InputError(
                        f"Too few subjects have {scale.name} scores to both train and test on it. "
                        "Leave it out of --config.scales."
                    )
        inner_fits = len({train.tobytes() for splits in self._inner for train, _ in splits})
        outer_fits = self.folds.max() + 1 + method.config.eval.refit
        self.fit_count = int(inner_fits * len(self._candidates) + outer_fits)
        self._validated: dict[str, Arrays] = {}

    def _cut(self) -> np.ndarray:
        config, data, units = self.method.config, self.method.data, self.method.units
        count, protocol = config.eval.folds, config.eval.protocol
        if protocol == "random_frames":
            folding.require_enough("frames", len(units), count, least=2)
            shuffled = np.random.default_rng(config.seed).permutation(len(units))
            by_class = shuffled[np.argsort(self.method.truth[shuffled, 0], kind="stable")]
            return np.argsort(by_class) % count
        videos = data.video_of_row[units.index] if self.method.frame_level else units.index
        used, place = np.unique(videos, return_inverse=True)
        what, groups = (
            ("videos", used) if protocol == "video" else ("subjects", data.subjects[used])
        )
        found = len(np.unique(groups))
        count = min(count, found) if protocol == "loso" else count
        least = 2 if not self._candidates else 4 if count == 2 < found else 3
        folding.require_enough(what, found, count, least)
        return folding.balanced_folds(groups, folding.video_levels(data)[used], count, config.seed)[
            place
        ]

    def run(
        self, keep: Callable[[list[Fold], Callable[[], Model]], Any] | None = None
    ) -> list[Fold]:
        """Evaluates every fold. `keep` is then given them, and a way to fit on everyone."""
        self.method.prepare()
        with progress.bar("Fitting", total=self.fit_count) as self._bar:
            searches = [self._search(splits) for splits in self._inner]
            folds = [self._evaluate(fold, searches) for fold in range(self.folds.max() + 1)]
            if keep:
                keep(folds, functools.partial(self._fit_everyone, searches))
        return folds

    def _search(self, splits: list[tuple[np.ndarray, np.ndarray]]) -> Search:
        errors, losses = [], []
        for train, validate in splits:
            result, truth = self._validate(train), self.method.truth[:, 0]
            scored = validate & ~np.isnan(truth)
            scores = self.method.scales[0].clip(result["scores"][:, :, scored[~train], 0])
            errors.append(np.abs(scores - truth[scored]))
            losses.append(result["losses"])
        pooled = np.concatenate(errors, axis=2)
        if not pooled.size:
            raise InputError(
                f"No validation subject has a {self.method.scales[0].name} score. Put a scale that "
                "more subjects have first in --config.scales."
            )
        return Search(pooled.mean(axis=2), np.mean(losses, axis=0))

    def _validate(self, train: np.ndarray) -> Arrays:
        """Every candidate's scores, after each epoch, for all units outside `train`."""
        name = f"inner-{files.digest(train)}"
        if name not in self._validated:
            split = np.flatnonzero(train), np.flatnonzero(~train)
            size, parts = self.method.candidates_at_once(len(self._candidates)), []
            for first in range(0, len(self._candidates), size):
                some = self._candidates[first : first + size]
                compute = functools.partial(self.method.validate, *split, some)
                parts.append(self._remembered(f"{name}-{first}-{size}", size, compute))
            self._validated[name] = {
                key: np.concatenate([p[key] for p in parts]) for key in parts[0]
            }
        return self._validated[name]

    def _settings(self, search: Search | None) -> Settings:
        if search is None:
            return {}
        candidate, epoch = search.best()
        return self._candidates[candidate] | {"epochs": epoch + 1}

    def _evaluate(self, fold: int, searches: list[Search]) -> Fold:
        train, test = np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)
        search = searches[self._groups[test[0]]] if searches else None
        settings = self._settings(search)

        def compute(job: Job) -> Arrays:
            model, facts = self.method.fit(train, settings, job)
            return files.prefixed("fact", facts) | self.method.predict(model, test)

        return Fold(test, settings, search, self._remembered(f"outer-{fold}", 1, compute))

    def _fit_everyone(self, searches: list[Search]) -> Model:
        curves = [(search.errors, search.losses) for search in searches]
        settings = self._settings(Search(*np.mean(curves, axis=0)) if searches else None)
        everyone = np.arange(len(self.folds))
        return self._as_job("final", 1, lambda job: self.method.fit(everyone, settings, job)[0])

    def _remembered(self, name: str, fits: int, compute: Callable[[Job], Arrays]) -> Arrays:
        path = self._folder / runs.FITS / f"{name}.safetensors"
        return self._as_job(name, fits, lambda job: hosts.remembered(path, lambda: compute(job)))

    def _as_job[Result](self, name: str, fits: int, work: Callable[[Job], Result]) -> Result:
        done, checkpoints = self._bar.n + fits, self._folder / runs.CHECKPOINTS / name

        def advance(share: float) -> None:
            self._bar.update(min(fits * share, done - self._bar.n))

        result = work(Job(checkpoints, advance))
        self._bar.n = round(done)
        self._bar.update(0)
        if hosts.is_first() and checkpoints.exists():
            checkpoints.rmtree()
        return result
