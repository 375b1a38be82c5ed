"""jaxpain's side. Each function sets up, and yields (name, call, seconds multiplier)."""

import functools
import os
import subprocess
import sys
import tempfile

import jax
import numpy as np
from etils import epath

import jaxpain
from benchmarks import inputs
from jaxpain.config import Config
from jaxpain.data.loader import Loader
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
    """With `like_unbc`, clips are padded as they would be among UNBC's lengths."""
    lengths = np.array([*map(len, clips), *(inputs.UNBC_LENGTHS if like_unbc else [])])
    config = Config(precision=precision)
    mesh, targets = devices.mesh_of(jax.devices()[:1]), np.full((len(lengths), 4), 0.3)
    loader = Loader(
        lambda n: clips[n % len(clips)], lengths, targets, batching(1, backbone, True), mesh
    )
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


def nested_search(lengths):
    """An inner fit trains on three folds and scores two. There are 10 for each of 8 points."""
    fold = inputs.fold_lengths(lengths)
    trainer, _ = _trainer(inputs.features(fold) * 5)
    train, held_out = np.split(np.arange(5 * len(fold)), [3 * len(fold)])
    points = [POINT] * trainer.points_at_once(8)

    def fit():
        trainer.train(train, held_out, points, 1, _fresh_folder())

    yield "jaxpain", fit, 80 / len(points)


def blinds(count):
    transformer, (faces,) = jaxpain.ShutterBlinds(weights="random").fit(), inputs.faces([count])
    yield "jaxpain", lambda: transformer.transform(faces), 1


def features(count):
    extract, (faces,) = (
        jaxpain.load_backbone("resnet18", "random", "embedding"),
        inputs.faces([count]),
    )
    yield "jaxpain", lambda: extract(faces), 1


def nca(rows, columns, batch):
    from jaxpain.shallow.nca_objective import objective

    X, y = inputs.table(rows, columns)
    table = jax.device_put(X)
    yield "jaxpain", lambda: objective(np.ones(columns), table, y, 1 / rows, np.arange(batch)), 1


def inca(rows):
    from sklearn.model_selection import StratifiedKFold

    from jaxpain.shallow.inca_sweep import sweep

    X, y = inputs.table(rows, 1000)
    yield "jaxpain", lambda: sweep(X, y, StratifiedKFold(10).split(X, y)), 1


def knn(rows, columns, queries):
    X, y = inputs.table(rows + queries, columns)
    model = jaxpain.KNN().fit(X[:rows], y[:rows])
    yield "jaxpain", lambda: model.predict(X[rows:]), 1


def track(video):
    from jaxpain.data.track_file import track

    yield "jaxpain", lambda: track(video, os.path.join(_scratch().name, "track.csv")), 1


def _full_model():
    """The paper's sizes with random weights, and clips as long as UNBC's."""
    from jaxpain.data.synthetic import shape
    from jaxpain.features.encoder import Encoder
    from jaxpain.inference.storage import Card, save_model
    from jaxpain.methods.cnn_gru import GruModel
    from jaxpain.models.layers import get_weights
    from jaxpain.scales import VAS

    encoder = Encoder(build_backbone("alexnet", "random"), "alexnet", 1, "float32", "embedding")
    weights = get_weights(VideoRegressor(4096, 1024, 2, 1, np.random.default_rng(0), None))
    card = Card("cnn_gru", 30, shape(0), 48, 683, {}, {}, True, False, [])
    save_model(
        epath.Path(_scratch().name),
        GruModel([VAS], encoder, {"hidden": 1024, "layers": 2}, weights),
        card,
        None,
    )
    return _scratch().name


def predict(video):
    predictor = jaxpain.load(_full_model())
    yield "jaxpain", lambda: predictor.predict(video), 1


def _command(*args):
    return lambda: subprocess.run(
        [sys.executable, "-m", "jaxpain", *args], check=True, capture_output=True
    )


def help_command():
    yield "jaxpain", _command("--help"), 1


def predict_command(video, seconds):
    import av

    clip = os.path.join(_scratch().name, "clip.mp4")
    with av.open(video) as whole, av.open(clip, "w") as part:
        stream = part.add_stream_from_template(whole.streams.video[0])
        for packet in whole.demux(video=0):
            if packet.dts is not None and packet.dts * packet.time_base < seconds:
                packet.stream = stream
                part.mux(packet)
    model = _full_model()
    yield "jaxpain", lambda: _command("predict", model, clip, "--out", _fresh_folder())(), 1
