"""The PSO-CNN study's way to train: an ordinary module, a DataLoader, one network at a time."""

from collections.abc import Iterator

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from swarm.tasks.cnn.network import Design


def module(design: Design, hidden: int) -> nn.Sequential:
    front = [nn.Unflatten(1, (1, -1)), nn.Conv1d(1, design.channels, 3, padding=1), nn.ReLU()]
    front += [nn.AdaptiveAvgPool1d(1)] * (design.front == "pooled")
    head = [nn.Flatten(), nn.Linear(design.inputs, hidden), nn.ReLU(), nn.Linear(hidden, 1)]
    return nn.Sequential(*front * (design.front != "plain"), *head, nn.Flatten(0))


def epochs(design: Design, hidden: int, rate: float, fitted, batch: int) -> Iterator[nn.Module]:
    """The network after each epoch, without end."""
    network = module(design, hidden)
    optimiser = torch.optim.Adam(network.parameters(), rate)
    loader = DataLoader(TensorDataset(*fitted), batch, shuffle=True)
    while True:
        for x, y in loader:
            optimiser.zero_grad()
            nn.functional.mse_loss(network(x), y).backward()
            optimiser.step()
        yield network
