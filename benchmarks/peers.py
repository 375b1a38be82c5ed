"""The peers' side, in each form that an expert would try. The fastest form counts."""

import copy
import functools
import itertools

import cv2
import numpy as np
import torch

from benchmarks import inputs, runtimes, torch_models
from jaxpain.runtime.threads import cores, parallel_map

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# JAX's float32 on a GPU is TF32, so PyTorch gets it too.
torch.set_float32_matmul_precision("high" if DEVICE == "cuda" else "highest")
torch.backends.cudnn.benchmark = True
CHANNELS_LAST = {"memory_format": torch.channels_last}
CUTS = (2, 4, 7, 8, 1)  # of a face, into blinds


def _on_device(array):
    return torch.from_numpy(array).to(DEVICE)


def _training(clips, temporal, cnn=None, precision="float32", chunk=None):
    trained = [*temporal.parameters(), *(list(cnn.parameters())[:-2] if cnn else [])]
    kernels = [weight for weight in trained if weight.ndim > 1]
    adam, targets = (
        torch.optim.Adam(trained, 1e-5, fused=True),
        torch.full((1, 4), 0.3, device=DEVICE),
    )

    def run():
        for clip in clips:
            with torch.autocast(DEVICE, torch.bfloat16, enabled=precision == "bfloat16"):
                if cnn:
                    maps = [
                        cnn.features(torch_models.normalise(part))
                        for part in clip.split(chunk or len(clip))
                    ]
                    clip = cnn.classifier[:-1](torch.cat(maps).flatten(1))
                scores = temporal(clip)
            adam.zero_grad()
            torch_models.erekat_loss(scores.float(), targets, kernels, 0.7, 0).backward()
            with torch.no_grad():  # the penalty's gradient by hand, which is faster than autograd
                norm = torch.stack(torch._foreach_norm(kernels)).norm().item()
                torch._foreach_add_([kernel.grad for kernel in kernels], kernels, alpha=1e-6 / norm)
            adam.step()

    return run


def gru_step(frames):
    clips = list(map(_on_device, inputs.features([frames])))
    yield "PyTorch", _training(clips, torch_models.Temporal().to(DEVICE)), 1


def end_to_end(lengths, precision):
    clips, temporal = (
        list(map(_on_device, inputs.faces(lengths))),
        torch_models.Temporal().to(DEVICE),
    )
    cnn = torch_models.AlexNet().to(DEVICE, **CHANNELS_LAST)
    yield "PyTorch, channels_last", _training(clips, temporal, cnn, precision), 1
    yield "PyTorch, channels_last, chunked", _training(clips, temporal, cnn, precision, 16), 1
    cnn = copy.deepcopy(cnn)  # each form must stay as it was
    cnn.features = torch.compile(cnn.features, dynamic=True)
    yield "PyTorch, compiled", _training(clips, temporal, cnn, precision), 1


def cold_epoch(count):
    """Eager PyTorch compiles nothing, so a few videos of the same mean length stand for all."""
    lengths = inputs.epoch_lengths(count)
    sample = lengths[2::5] if count % 5 == 0 else lengths
    for label, call, _ in itertools.islice(end_to_end(sample, "float32"), 2):
        yield label, call, count / len(sample)


def nested_search(lengths):
    """Inner fits are shared as ours are: 10 for each of 8 points, each scoring two folds."""
    clips = list(map(_on_device, inputs.features(lengths)))
    temporal = torch_models.Temporal().to(DEVICE)
    train = _training(clips, temporal)

    def fit():  # on a quarter of the videos
        temporal.train()
        for _ in range(3):
            train()
        with torch.no_grad():
            return [temporal.eval()(clip).cpu() for clip in 2 * clips]

    yield "PyTorch, shared inner fits", fit, 80 * len(inputs.fold_lengths(lengths)) / len(lengths)


def _inference(network, exported, precision, images, sizes):
    """Each runtime's forms. `images` makes the input, and `sizes` suit one core and all cores."""
    few, many = sizes if DEVICE == "cpu" else (128, 128)

    def in_torch(network):
        @torch.no_grad()
        def run():
            with torch.autocast(DEVICE, torch.bfloat16, enabled=precision == "bfloat16"):
                return [
                    network(part).cpu() for part in torch.as_tensor(images()).to(DEVICE).split(many)
                ]

        return run

    def in_runtime(runtime, size, threads):
        # Loading is in the first call, as our compilation is.
        load = functools.cache(functools.partial(runtime, exported, precision, threads))

        def run():
            pixels = images()
            parts = np.split(pixels, range(size, len(pixels), size))
            return list(parallel_map(load(len(parts[0])), parts, cores() // threads))

        return run

    network = network.eval().to(DEVICE, **CHANNELS_LAST)
    if precision == "bfloat16":  # cast once, and not at each call
        network = network.bfloat16()
    yield "PyTorch, channels_last", in_torch(network), 1
    with torch._inductor.config.patch(freezing=True):
        yield "PyTorch, compiled", in_torch(torch.compile(network, dynamic=False)), 1
    for name, runtime in runtimes.for_precision(precision).items() if DEVICE == "cpu" else []:
        yield name, in_runtime(runtime, many, cores()), 1
        yield f"{name}, a stream a core", in_runtime(runtime, few, 1), 1


def blinds(count, precision, exported):
    (faces,) = inputs.faces([count])

    def on_cpu():
        strips = (strip for face in faces for cut in CUTS for strip in np.split(face, cut))
        return np.array(
            [cv2.resize(one, (256, 256), interpolation=cv2.INTER_CUBIC) for one in strips]
        )

    def on_gpu():
        whole = _on_device(faces).permute(0, 3, 1, 2).float()
        cuts = (whole.unflatten(2, (cut, -1)).transpose(1, 2).flatten(0, 1) for cut in CUTS)
        stretch = functools.partial(torch.nn.functional.interpolate, size=256, mode="bicubic")
        return torch.cat([*map(stretch, cuts)]).permute(0, 2, 3, 1)

    network = torch_models.FromPixels(torch_models.darknet19())
    strips = on_cpu if DEVICE == "cpu" else on_gpu
    return _inference(network, exported, precision, strips, (2, 11))


def features(count, precision, exported):
    (faces,), network = inputs.faces([count]), torch_models.FromPixels(torch_models.resnet18())
    return _inference(network, exported, precision, lambda: faces, (4, 16))


def grid(count, precision, exported):
    patches = inputs.patches(count)
    return _inference(torch_models.Grid(), exported, precision, lambda: patches, (1, 16))


def nca(rows, columns, batch, fitted):
    X, y = map(_on_device, inputs.table(rows, columns))
    start = _on_device(np.load(fitted)).float()
    # cdist's backward pass takes rows x batch x features on a GPU, so the batch goes in parts.
    parts = torch.arange(batch, device=DEVICE).split(batch if DEVICE == "cpu" else 8)

    def run():
        weights = start.clone().requires_grad_()
        for part in parts:
            torch_models.nca_objective(weights, X, y, 1 / rows, part).backward()
        return weights.grad.cpu()

    yield "PyTorch cdist", run, 1


def inca(rows):
    from sklearn.model_selection import StratifiedKFold

    X, y = inputs.table(rows, 1000)
    splits = list(StratifiedKFold(10).split(X, y))
    if DEVICE == "cuda":
        yield "PyTorch, running sums", lambda: _torch_sweep(_on_device(X), _on_device(y), splits), 1
        return
    for size in (2**17, 2**19):  # distances at once, for a core's cache or for fewer calls
        one_fold = functools.partial(running_sums, X, y, *splits[0], size)
        yield f"NumPy running sums, {size:,} at once", one_fold, len(splits)


def running_sums(X, y, train, test, size):
    """One fold's 1-NN error after each column, with a block of test rows on each core."""
    columns, labels = np.ascontiguousarray(X[train].T), y[train]

    def errors(block):
        distances, gaps = np.zeros((2, len(block), len(train)), X.dtype)
        nearest = np.empty((len(columns), len(block)), np.intp)
        for queries, column, found in zip(X[block].T, columns, nearest, strict=True):
            np.subtract(queries[:, None], column, out=gaps)
            distances += np.abs(gaps, out=gaps)
            distances.argmin(axis=1, out=found)
        return (labels[nearest] != y[block]).sum(axis=1)

    blocks = np.array_split(test, -(-len(test) * len(train) // size))
    return sum(parallel_map(errors, blocks)) / len(test)


def _torch_sweep(X, y, splits):
    errors = []
    for train, test in splits:
        distances, labels, truth = X.new_zeros(len(test), len(train)), y[train], y[test]
        for queries, rows in zip(X[test].T.contiguous(), X[train].T.contiguous(), strict=True):
            errors.append((labels[_add_column(distances, queries, rows)] != truth).sum())
    return torch.stack(errors).cpu()


@torch.compile(dynamic=True)
def _add_column(distances, queries, rows):
    return distances.add_((queries[:, None] - rows).abs()).argmin(dim=1)


def knn(rows, columns, queries):
    import faiss
    from sklearn.neighbors import KNeighborsClassifier

    X, y = inputs.table(rows + queries, columns)
    model = KNeighborsClassifier(1, metric="manhattan", n_jobs=-1).fit(X[:rows], y[:rows])
    yield "scikit-learn", lambda: model.predict(X[rows:]), 1
    index = faiss.IndexFlat(columns, faiss.METRIC_L1)
    index.add(X[:rows])
    yield "faiss", lambda: y[index.search(X[rows:], 1)[1][:, 0]], 1
    if DEVICE == "cuda":
        table = _on_device(X[:rows])
        for label, nearest in (("cdist", _by_cdist), ("compiled", _by_sums)):
            search = functools.partial(nearest, table)
            yield f"PyTorch, {label}", lambda find=search: y[find(_on_device(X[rows:])).cpu()], 1


def _by_cdist(table, queries):
    return torch.cdist(queries, table, p=1).argmin(dim=1)


@torch.compile
def _by_sums(table, queries):
    return (queries[:, None] - table).abs().sum(dim=2).argmin(dim=1)
