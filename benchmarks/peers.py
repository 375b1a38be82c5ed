"""The peers' side, in each form that an expert would try. The fastest form counts."""

import copy

import numpy as np
import torch

from benchmarks import inputs, torch_models

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# JAX's float32 on a GPU is TF32, so PyTorch gets it too.
torch.set_float32_matmul_precision("high" if DEVICE == "cuda" else "highest")
torch.backends.cudnn.benchmark = True
CHANNELS_LAST = {"memory_format": torch.channels_last}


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


def nested_search(lengths):
    """An inner fit trains on three folds and scores one. There are 20 for each of 8 points."""
    clips = list(map(_on_device, inputs.features(lengths)))
    temporal = torch_models.Temporal().to(DEVICE)
    train = _training(clips, temporal)

    def fit():  # on a quarter of the videos
        temporal.train()
        for _ in range(3):
            train()
        with torch.no_grad():
            return [temporal.eval()(clip).cpu() for clip in clips]

    yield "PyTorch loop", fit, 160 * len(inputs.fold_lengths(lengths)) / len(lengths)


def blinds(count):
    (faces,), network = inputs.faces([count]), torch_models.darknet19().eval().to(DEVICE)

    def through(network, images_at_once, **layout):
        @torch.no_grad()
        def run():
            for some in torch.from_numpy(faces).split(-(-images_at_once // 22)):
                some = some.to(DEVICE).permute(0, 3, 1, 2) / 255
                cuts = (
                    some.unflatten(2, (cut, -1)).transpose(1, 2).flatten(0, 1)
                    for cut in (2, 4, 7, 8, 1)
                )
                strips = torch.cat(
                    [
                        torch.nn.functional.interpolate(cut, (256, 256), mode="bicubic")
                        for cut in cuts
                    ]
                )
                torch.cat(
                    [network(part) for part in strips.contiguous(**layout).split(images_at_once)]
                ).cpu()

        return run

    usual = 22 if DEVICE == "cpu" else 88
    yield "PyTorch", through(network, usual), 1
    network = copy.deepcopy(network).to(**CHANNELS_LAST)
    yield "PyTorch, channels_last", through(network, usual, **CHANNELS_LAST), 1
    with torch._inductor.config.patch(freezing=True):
        for size in (usual, 2) if DEVICE == "cpu" else (usual,):
            yield (
                "PyTorch, compiled",
                through(torch.compile(network, dynamic=False), size, **CHANNELS_LAST),
                1,
            )


def features(count):
    (faces,), network = inputs.faces([count]), torch_models.resnet18().to(DEVICE, **CHANNELS_LAST)

    def through(network):
        parts = np.split(faces, -(-count // 16) if DEVICE == "cpu" else 1)
        return torch.no_grad()(
            lambda: [network(torch_models.normalise(_on_device(part))).cpu() for part in parts]
        )

    yield "PyTorch, channels_last", through(network.eval()), 1
    with torch._inductor.config.patch(freezing=True):
        yield "PyTorch, compiled", through(torch.compile(network, dynamic=False)), 1


def nca(rows, columns, batch):
    X, y = map(_on_device, inputs.table(rows, columns))
    # cdist's backward pass takes rows x batch x features on a GPU, so the batch goes in parts.
    parts = torch.arange(batch, device=DEVICE).split(batch if DEVICE == "cpu" else 8)

    def run():
        weights = torch.ones(columns, device=DEVICE, requires_grad=True)
        for part in parts:
            torch_models.nca_objective(weights, X, y, 1 / rows, part).backward()
        return weights.grad.cpu()

    yield "PyTorch cdist", run, 1


def inca(rows):
    from sklearn.model_selection import StratifiedKFold
    from sklearn.neighbors import KNeighborsClassifier

    X, y = inputs.table(rows, 1000)
    splits = list(StratifiedKFold(10).split(X, y))
    if DEVICE == "cuda":
        yield "PyTorch, running sums", lambda: _torch_sweep(_on_device(X), _on_device(y), splits), 1
        return
    knn, (train, test) = KNeighborsClassifier(1, metric="manhattan", n_jobs=-1), splits[0]

    def sample():  # one fold of ten, at three k of 901
        return [
            knn.fit(X[train, :k], y[train]).score(X[test, :k], y[test]) for k in (250, 550, 850)
        ]

    yield "scikit-learn loop", sample, 10 * 901 / 3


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
    from sklearn.neighbors import KNeighborsClassifier

    X, y = inputs.table(rows + queries, columns)
    model = KNeighborsClassifier(1, metric="manhattan", n_jobs=-1).fit(X[:rows], y[:rows])
    yield "scikit-learn", lambda: model.predict(X[rows:]), 1


def _meshes(video):
    import cv2
    import mediapipe

    capture = cv2.VideoCapture(video)
    with mediapipe.solutions.face_mesh.FaceMesh() as tracker:
        while (frame := capture.read()[1]) is not None:
            frame = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
            frame.flags.writeable = False  # lets MediaPipe skip a copy
            if found := tracker.process(frame).multi_face_landmarks:
                yield frame, found[0].landmark


def track(video):
    yield "MediaPipe", lambda: sum(1 for _ in _meshes(video)), 1


def predict(video):
    from jaxpain.face.register import Registration

    cnn, temporal = (
        torch_models.AlexNet().eval().to(DEVICE, **CHANNELS_LAST),
        torch_models.Temporal().eval().to(DEVICE),
    )

    @torch.no_grad()
    def run():
        register, faces, features = None, [], []
        for frame, mesh in _meshes(video):
            points = (
                np.array([(mesh[n].x, mesh[n].y) for n in range(0, 462, 7)]) * frame.shape[1::-1]
            )
            register = register or Registration(points)
            faces.append(register(frame, points))
            if len(faces) == 32:
                features.append(cnn(torch_models.normalise(_on_device(np.array(faces)))))
                faces = []
        features += [cnn(torch_models.normalise(_on_device(np.array(faces))))] if faces else []
        return temporal(torch.cat(features)).cpu()

    yield "MediaPipe and PyTorch", run, 1
