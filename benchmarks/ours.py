"""jaxpain's side. Each function sets up, and yields (name, call, seconds multiplier)."""

import functools
import tempfile

import jax
import numpy as np
from etils import epath

import jaxpain
from benchmarks import inputs
from jaxpain.config import Config, Model
from jaxpain.data.loader import Loader
from jaxpain.features.encoder import Encoder
from jaxpain.features.extract import Features
from jaxpain.models.backbones import build_backbone
from jaxpain.models.regressor import VideoRegressor
from jaxpain.runtime import devices
from jaxpain.training.loop import Trainer, batching
from jaxpain.training.step import compiled_steps

POINT = (1e-5, 0.3, 1e-6)


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory()


def _fresh_folder():
    """In a used one, a repeat would resume and seem fast."""
    return epath.Path(tempfile.mkdtemp(dir=_scratch().name))


def _trainer(clips, backbone=None, precision="float32", like_unbc=True):
    """With `like_unbc`, clips are padded as in a search among UNBC's lengths. Else, one epoch."""
    lengths = np.array([*map(len, clips), *(inputs.UNBC_LENGTHS if like_unbc else [])])
    config = Config(precision=precision)
    mesh, targets = devices.mesh_of(jax.devices()[:1]), np.full((len(lengths), 4), 0.3)
    plan = batching(1, backbone, like_unbc, int(lengths.sum()))
    loader = Loader(lambda n: clips[n % len(clips)], lengths, targets, plan, mesh)
    model = VideoRegressor(4096, 1024, 2, 4, np.random.default_rng(0), backbone)
    return Trainer(model, loader, np.arange(len(lengths)), config), loader


def _steps(trainer, loader, count):
    step = compiled_steps(trainer.recipe, loader.mesh, False)[0]
    state, rates, frozen = trainer.start([POINT])
    batches = list(loader.batches(np.arange(count)[:, None]))

    def run():
        nonlocal state
        for batch in batches:
            state, _ = step(state, rates, frozen, batch, np.uint32(0))
        jax.block_until_ready(state)

    return run


def gru_step(frames):
    yield "jaxpain", _steps(*_trainer(inputs.features([frames]), like_unbc=False), 1), 1


def end_to_end(lengths, precision):
    trainer, loader = _trainer(
        inputs.faces(lengths), build_backbone("alexnet", "random"), precision
    )
    yield "jaxpain", _steps(trainer, loader, len(lengths)), 1


def cold_epoch(count):
    """The trainer's own loop, with its loading, as `train` runs it."""
    clips = inputs.faces(inputs.epoch_lengths(count))
    trainer, _ = _trainer(clips, build_backbone("alexnet", "random"), like_unbc=False)
    videos = np.arange(count)
    yield "jaxpain", lambda: trainer.train(videos, videos[:0], [POINT], 1, _fresh_folder()), 1


def nested_search(lengths):
    """An inner fit trains on three folds and scores two. There are 10 for each of 8 points."""
    fold = inputs.fold_lengths(lengths)
    trainer, _ = _trainer(inputs.features(fold) * 5)
    train, held_out = np.split(np.arange(5 * len(fold)), [3 * len(fold)])
    points = [POINT] * trainer.points_at_once(8)

    def fit():
        trainer.train(train, held_out, points, 1, _fresh_folder())

    yield "jaxpain", fit, 80 / len(points)


def blinds(count, precision):
    (faces,) = inputs.faces([count])
    transformer = jaxpain.ShutterBlinds(weights="random", precision=precision).fit()
    yield "jaxpain", lambda: transformer.transform(faces), 1


def features(count, precision):
    (faces,), network = inputs.faces([count]), build_backbone("resnet18", "random")
    extract = functools.cache(lambda: Features(network, "embedding", precision))
    yield "jaxpain", lambda: extract()(faces), 1


def grid(count, precision):
    patches = inputs.patches(count)
    encoder = Encoder.of(Model("resnet18", "random"), "grid", precision, seed=0)
    yield "jaxpain", lambda: encoder.extract(patches), 1


def nca(rows, columns, batch, fitted):
    from jaxpain.shallow.nca_objective import objective

    X, y = inputs.table(rows, columns)
    table, weights = jax.device_put(X), np.load(fitted)
    yield "jaxpain", lambda: objective(weights, table, y, 1 / rows, np.arange(batch)), 1


def inca(rows):
    from sklearn.model_selection import StratifiedKFold

    from jaxpain.shallow.inca_sweep import sweep

    X, y = inputs.table(rows, 1000)
    yield "jaxpain", lambda: sweep(X, y, StratifiedKFold(10).split(X, y)), 1


def knn(rows, columns, queries):
    X, y = inputs.table(rows + queries, columns)
    model = jaxpain.KNN().fit(X[:rows], y[:rows])
    yield "jaxpain", lambda: model.predict(X[rows:]), 1
