"""The PSO-CNN study's way to train: an ordinary module, a DataLoader, one network at a time."""

from collections.abc import Iterator

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from swarm.tasks.cnn.network import Architecture


def module(architecture: Architecture, hidden: int) -> nn.Sequential:
    front = [nn.Unflatten(1, (1, -1)), nn.Conv1d(1, architecture.channels, 3, padding=1), nn.ReLU()]
    front += [nn.AdaptiveAvgPool1d(1)] * (architecture.front == "pooled")
    head = [nn.Flatten(), nn.Linear(architecture.inputs, hidden), nn.ReLU(), nn.Linear(hidden, 1)]
    return nn.Sequential(*front * (architecture.front != "plain"), *head, nn.Flatten(0))


def epochs(
    architecture: Architecture, hidden: int, rate: float, fitted, batch: int
) -> Iterator[nn.Module]:
    """The network after each epoch, without end."""
    network = module(architecture, hidden)
    optimiser = torch.optim.Adam(network.parameters(), rate)
    loader = DataLoader(TensorDataset(*fitted), batch, shuffle=True)
    while True:
        for x, y in loader:
            optimiser.zero_grad()
            nn.functional.mse_loss(network(x), y).backward()
            optimiser.step()
        yield network
