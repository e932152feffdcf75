"""Several networks as one stack of tensors, with their forward and backward passes and Adam.

A step of a small network costs less than autograd's bookkeeping, so the gradients are written out.
Narrower networks are padded with zeros, which get no gradient and so stay zero. Samples lie along
the last axis, and no operation mixes two networks, so one that diverges does so alone.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from swarm.tasks.cnn.network import TAPS, Architecture, Weights

# Adam's constants, at PyTorch's defaults.
BETAS = (0.9, 0.999)
EPSILON = 1e-8
_relu_backward = torch.ops.aten.threshold_backward.grad_input


def laid_out(architecture: Architecture, rows: Tensor) -> Tensor:
    """Arrange batches of (..., samples, features) as the first layer multiplies them."""
    if architecture.front == "plain":
        return rows.mT.contiguous()
    if architecture.front == "pooled":  # (samples, features, taps)
        taps = torch.nn.functional.pad(rows, (1, 1)).unfold(-1, TAPS, 1)
        return torch.cat([taps, torch.ones_like(rows)[..., None]], -1)
    padded, columns = torch.nn.functional.pad(rows.mT, (0, 0, 1, 1)), rows.mT
    shifted = [padded[..., tap : tap + architecture.features, :] for tap in range(TAPS)]
    return torch.stack([*shifted, torch.ones_like(columns)], -3).flatten(-2)  # (taps, all else)


class NetworkStack:
    """Networks of one architecture and several widths, which step as one tensor.

    `state` holds the parameters and Adam's two moments, with a row for each network.
    """

    def __init__(
        self,
        architecture: Architecture,
        widths: Sequence[int],
        device: torch.device,
        *,
        trainable: bool = True,
    ) -> None:
        self.architecture, self.widths = architecture, list(widths)
        shape = (len(widths), -(-architecture.size(max(widths)) // 16) * 16)  # Whole cache lines.
        self.state = torch.zeros(3 if trainable else 1, *shape, device=device)
        self.params, self._layers = self.state[0], self._views(self.state[0])
        if trainable:
            self._mean, self._square = self.state[1:]
            self._gradient, self._scratch = torch.zeros(2, *shape, device=device)
            self._gradients = self._views(self._gradient)

    def _views(self, flat: Tensor) -> dict[str, Tensor]:
        views, start = {}, 0
        for name, (rows, columns) in self.architecture.shapes(max(self.widths)).items():
            views[name] = flat[:, start : start + rows * columns].unflatten(1, (rows, columns))
            start += rows * columns
        return views

    def _own(self, flat: Tensor, place: int) -> dict[str, Tensor]:
        shapes = self.architecture.shapes(self.widths[place])
        return {
            name: view[place, : shapes[name][0], : shapes[name][1]]
            for name, view in self._views(flat).items()
        }

    def weights(self, place: int) -> Weights:
        """Copy one network's weights out, without padding."""
        own = self._own(self.params, place)
        return {name: view.cpu().numpy().copy() for name, view in own.items()}

    def load(self, place: int, weights: Weights) -> None:
        """Set one network's weights."""
        for name, view in self._own(self.params, place).items():
            view.copy_(torch.tensor(weights[name]))

    def copy_from(self, place: int, other: "NetworkStack", other_place: int) -> None:
        """Take over a network of another stack, with its Adam moments."""
        for flat, source in zip(self.state, other.state, strict=True):
            values = other._own(source, other_place)
            for name, view in self._own(flat, place).items():
                view.copy_(values[name])

    def _front(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The hidden layer's inputs, and what the kernel's gradient needs."""
        count, architecture = len(self.widths), self.architecture
        if architecture.front == "plain":
            return x.expand(count, -1, -1), x
        kernel = self._layers["kernel"].reshape(-1, TAPS + 1)
        if architecture.front == "flat":
            return torch.mm(kernel, x).relu_().view(count, architecture.inputs, -1), x
        # ReLU(w . t) is w . t where active, so sums of the active taps t give both passes.
        active = torch.matmul(x, kernel.T).gt_(0)
        sums = torch.bmm(x.mT, active)
        pooled = (sums * kernel.T).sum(1).div_(architecture.features)
        return pooled.T.unflatten(0, (count, -1)), sums

    def _forward(self, inputs: Tensor, kept: Tensor | None) -> tuple[Tensor, Tensor]:
        layers = self._layers
        hidden = torch.baddbmm(layers["hidden_bias"], layers["hidden"], inputs).relu_()
        hidden = hidden if kept is None else hidden.mul_(kept)
        return hidden, torch.baddbmm(layers["output_bias"], layers["output"], hidden)

    def predict(self, x: Tensor) -> Tensor:
        """Predict a laid-out batch, with a row for each network."""
        return self._forward(self._front(x)[0], None)[1][:, 0]

    def backward(self, x: Tensor, y: Tensor, kept: Tensor | None) -> None:
        """Store the mean squared error's gradient. `kept` is the dropout mask."""
        layers, gradients, architecture = self._layers, self._gradients, self.architecture
        inputs, saved = self._front(x)
        hidden, error = self._forward(inputs, kept)
        error.sub_(y).mul_(2 / len(y))
        gradients["output"].copy_(torch.bmm(error, hidden.mT))
        torch.sum(error, 2, keepdim=True, out=gradients["output_bias"])
        back = layers["output"].mT * error
        _relu_backward(back if kept is None else back.mul_(kept), hidden, 0, grad_input=back)
        torch.bmm(back, inputs.mT, out=gradients["hidden"])
        torch.sum(back, 2, keepdim=True, out=gradients["hidden_bias"])
        if architecture.front == "plain":
            return
        back = torch.bmm(layers["hidden"].mT, back)
        if architecture.front == "flat":
            _relu_backward(back, inputs, 0, grad_input=back)
            kernel = torch.mm(back.view(-1, x.shape[1]), x.T)
        else:
            kernel = saved.mul_(back.flatten(0, 1).T[:, None]).sum(0).T.div_(architecture.features)
        gradients["kernel"].copy_(kernel.unflatten(0, (len(back), -1)))

    def update(self, scale: Tensor, offset: Tensor, decay: Tensor | None) -> None:
        """AdamW, in which each network's step is mean / (scale * sqrt(square) + offset)."""
        gradient, scratch = self._gradient, self._scratch
        self._mean.lerp_(gradient, 1 - BETAS[0])
        self._square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
        # On AMD processors, PyTorch's sqrt takes several times as long as its rsqrt.
        torch.div(scale, torch.rsqrt(self._square, out=scratch), out=scratch).add_(offset)
        params = self.params if decay is None else self.params.mul_(decay)
        params.addcdiv_(self._mean, scratch, value=-1)
