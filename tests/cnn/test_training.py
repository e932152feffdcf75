import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.cnn_source import module
from swarm.tasks._torch import thread_map
from swarm.tasks.cnn import training
from swarm.tasks.cnn.network import Architecture, NetworkSettings, initial_weights
from swarm.tasks.cnn.training import ParallelTrainer, TensorRows, TrainingOptions

FRONTS = ["flat", "pooled", "plain"]
MEMBERS = [
    NetworkSettings(3e-3, 5),
    NetworkSettings(1e-2, 24, weight_decay=0.5, seed=1),
    NetworkSettings(1e-3, 17, seed=2),
    NetworkSettings(5e-3, 9, kernel=np.linspace(-1, 1, 12)),
]
X = np.random.default_rng(0).normal(size=(16 * 35 + 7, 6))
Y = np.sin(X[:, 0]) + X[:, 3]


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def rows(request):
    return TensorRows.on(torch.device(request.param), X, Y)


def trained(architecture, members, rows, epochs=2, average=False, keep=None):
    with thread_map(rows.x.device) as parallel_map:
        trainer = ParallelTrainer(
            architecture, members, rows, TrainingOptions(16, average), parallel_map
        )
        for _ in range(epochs):
            trainer.train_epoch()
            trainer.keep(keep or trainer.running)
        return trainer, trainer.errors(rows)


def as_module(architecture, weights):
    network = module(architecture, len(weights["hidden"]))
    kernel = [weights["kernel"][:, :3], weights["kernel"][:, 3]] * (architecture.front != "plain")
    layers = [*kernel, *(layer for name, layer in weights.items() if name != "kernel")]
    for parameter, layer in zip(network.parameters(), layers, strict=True):
        parameter.data = torch.tensor(layer).reshape(parameter.shape)
    return network


def flat(network):
    return nn.utils.parameters_to_vector(network.parameters()).detach().numpy()


@pytest.mark.parametrize("front", FRONTS)
def test_a_member_matches_a_module_trained_alone_from_the_same_weights(front, rows):
    architecture, members = Architecture(6, front, 4), MEMBERS[: 3 if front == "plain" else None]
    trainer, errors = trained(architecture, members, rows)
    x, y = TensorRows.on(torch.device("cpu"), X, Y)
    for place, member in enumerate(members):
        network, order = (
            as_module(architecture, initial_weights(architecture, member)),
            np.random.default_rng(0),
        )
        adam = torch.optim.AdamW(network.parameters(), member[0], weight_decay=member.weight_decay)
        for _ in range(2):
            for batch in torch.from_numpy(order.permutation(len(y))).split(16):
                adam.zero_grad()
                nn.functional.mse_loss(network(x[batch]), y[batch]).backward()
                adam.step()
        together = as_module(architecture, trainer.weights(place))
        assert flat(together) == pytest.approx(flat(network), abs=1e-4)
        assert errors[place] == pytest.approx(
            nn.functional.mse_loss(network(x), y).item(), rel=1e-4
        )


@pytest.mark.parametrize("front", FRONTS)
def test_dropout_has_autograds_gradient(front, rows):
    architecture = Architecture(6, front, 4)
    stack = training.NetworkStack(architecture, [5], rows.x.device)
    stack.load(0, initial_weights(architecture, MEMBERS[0]))
    network = as_module(architecture, stack.weights(0))
    kept = torch.tensor(np.random.default_rng(0).integers(2, size=(len(Y), 5)) * 2.0).float()
    x, y = TensorRows.on(torch.device("cpu"), X, Y)
    nn.functional.mse_loss(network[-2:](network[:-2](x) * kept), y).backward()
    stack.backward(training.laid_out(architecture, rows.x), rows.y, kept.T[None].to(rows.x.device))
    stack.params.copy_(stack._gradient)
    expected = nn.utils.parameters_to_vector(p.grad for p in network.parameters())
    assert flat(as_module(architecture, stack.weights(0))) == pytest.approx(
        expected.numpy(), abs=1e-5
    )


def test_dropout_slows_its_own_member_only(rows):
    members = [NetworkSettings(1e-2, 16, dropout) for dropout in (0, 0.8, 0, 0)]
    _, errors = trained(Architecture(6), members, rows)
    assert errors[0] == pytest.approx(errors[3], rel=1e-4) and errors[1] > 2 * errors[0]


@pytest.mark.parametrize("front", FRONTS[:2])
def test_a_diverging_member_fails_alone(front, rows):
    architecture = Architecture(6, front, 4)
    _, calm = trained(architecture, MEMBERS, rows)
    _, errors = trained(
        architecture, [*MEMBERS, NetworkSettings(1e30, 20), NetworkSettings(1e30, 7)], rows
    )
    assert errors[:4] == pytest.approx(calm, rel=1e-4) and np.isinf(errors[4:]).all()


def test_stopping_some_members_leaves_the_others_as_they_were(rows):
    architecture = Architecture(6, channels=4)
    _, whole = trained(architecture, MEMBERS, rows, 3, average=True)
    _, errors = trained(architecture, MEMBERS, rows, 3, average=True, keep=[0, 2])
    assert errors[[0, 2]] == pytest.approx(whole[[0, 2]], rel=1e-4)
    assert np.isnan(errors[[1, 3]]).all()


def test_the_number_of_cores_changes_nothing(rows, monkeypatch):
    results, before = [], torch.get_num_threads()
    for cores in 1, 3:
        monkeypatch.setattr("swarm.tasks._torch.cores", lambda cores=cores: cores)
        results.append(trained(Architecture(6, channels=4), MEMBERS, rows)[1].tolist())
    assert results[0] == results[1] and torch.get_num_threads() == before
