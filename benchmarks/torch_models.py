"""The networks and losses in PyTorch, written from their definitions.

The benchmarks time them, and the tests use them as independent references.
"""

import itertools

import torch
from torch import nn


class AlexNet(nn.Module):
    """With torchvision's names for the weights. `forward` stops after fc7."""

    def __init__(self):
        super().__init__()

        def conv(inputs, outputs, size, stride=1, padding=1):
            return nn.Conv2d(inputs, outputs, size, stride, padding), nn.ReLU(inplace=True)

        self.features = nn.Sequential(
            *conv(3, 64, 11, 4, 2),
            nn.MaxPool2d(3, 2),
            *conv(64, 192, 5, 1, 2),
            nn.MaxPool2d(3, 2),
            *conv(192, 384, 3),
            *conv(384, 256, 3),
            *conv(256, 256, 3),
            nn.MaxPool2d(3, 2),
        )
        self.classifier = nn.Sequential(
            *(nn.Dropout(0.3), nn.Linear(9216, 4096), nn.ReLU(inplace=True)),
            *(nn.Dropout(0.3), nn.Linear(4096, 4096), nn.ReLU(inplace=True)),
            nn.Linear(4096, 1000),
        )

    def forward(self, images):
        x = self.features(images)
        if x.shape[2:] != (6, 6):
            x = nn.functional.adaptive_avg_pool2d(x, 6)
        return self.classifier[:-1](x.flatten(1))


class Temporal(nn.Module):
    """The GRU and the linear head, on one video's features."""

    def __init__(self, inputs=4096, hidden=1024, scales=4):
        super().__init__()
        self.drop = nn.Dropout(0.3)
        self.gru = nn.GRU(inputs, hidden, num_layers=2, dropout=0.3)
        self.head = nn.Linear(hidden, scales)

    def forward(self, features):
        return self.head(self.gru(self.drop(features)[:, None])[0][-1])


def darknet19():
    """With batch norm folded away and the head after the average pool, as an expert would."""
    layers, inputs = [], 3
    for channels, count in ((32, 1), (64, 1), (128, 3), (256, 3), (512, 5), (1024, 5)):
        for number in range(count):
            outputs, size = (channels // 2, 1) if number % 2 else (channels, 3)
            layers += [nn.Conv2d(inputs, outputs, size, padding=size // 2)]
            layers += [nn.LeakyReLU(0.1, inplace=True)]
            inputs = outputs
        layers += [nn.MaxPool2d(2)] * (channels < 1024)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1024, 1000))


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first = nn.Conv2d(inputs, outputs, 3, outputs // inputs, 1)
        self.second = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, 2) if outputs > inputs else nn.Identity()

    def forward(self, x):
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


def resnet18():
    """Up to the average pool, with batch norm folded away."""
    widths = itertools.pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512))
    stem = nn.Conv2d(3, 64, 7, 2, 3), nn.MaxPool2d(3, 2, 1), nn.ReLU(inplace=True)
    blocks = itertools.starmap(Residual, widths)
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class FromPixels(nn.Module):
    """`network` on uint8 [n, height, width, 3]."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, images):
        return self.network(normalise(images))


class Grid(nn.Module):
    """The features of `pooled`: ResNet18's layer2 on a grey patch and its mirror, in 7 x 7 cells.

    The stem takes one channel, which gives what three copies of it would.
    """

    def __init__(self):
        super().__init__()
        self.early = resnet18()[:7]
        self.early[0] = nn.Conv2d(1, 64, 7, 2, 3)

    def forward(self, patches):
        grey = ((patches.float() - 128) * (0.7 / 28)).permute(0, 3, 1, 2)
        cells = nn.functional.avg_pool2d(self.early(torch.cat([grey, grey.flip(3)])), 2)
        face, mirror = cells.permute(0, 2, 3, 1).chunk(2)
        return torch.cat([face + mirror, (face - mirror).abs()], dim=3).flatten(1) / 2

    @torch.no_grad()
    def take_weights(self, network):
        """From jaxpain's ResNet18."""
        pairs = [(self.early[0], network.stem)]
        for block, theirs in zip(self.early[3:], network.blocks, strict=False):
            pairs += zip((block.first, block.second), theirs.convs, strict=True)
            pairs += [(block.shortcut, theirs.shortcut)] * (theirs.shortcut is not None)
        for conv, theirs in pairs:
            kernel = torch.tensor(theirs.kernel[...] * theirs.gain[...]).permute(3, 2, 0, 1)
            conv.weight.copy_(kernel.sum(1, keepdim=True) if conv.in_channels == 1 else kernel)
            conv.bias.copy_(torch.tensor(theirs.bias[...]))
        return self


def normalise(faces):
    """uint8 [n, height, width, 3] to ImageNet's input, which stays channels-last in memory."""
    mean, std = faces.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], dtype=torch.float)
    return ((faces / 255 - mean) / std).permute(0, 3, 1, 2)


def erekat_loss(predictions, targets, kernels, alpha, l2):
    mae = (predictions - targets).abs().mean()
    consistency = predictions.var(dim=1, correction=0).mean()
    loss = alpha * mae + (1 - alpha) * consistency
    return loss + l2 * torch.stack([k.square().sum() for k in kernels]).sum().sqrt() if l2 else loss


def nca_objective(weights, table, labels, regularization, rows):
    scaled = table * weights.square()
    distances = torch.cdist(scaled[rows], scaled, p=1)
    itself = rows[:, None] == torch.arange(len(table), device=table.device)
    chances = torch.softmax(-distances.masked_fill(itself, torch.inf), dim=1)
    right = (chances * (labels[rows, None] == labels)).sum(dim=1)
    return regularization * weights.square().sum() - right.mean()
