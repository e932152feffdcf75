"""One step of each algorithm, recomputed particle by particle from its published equations."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import swarm
from swarm.algorithms._context import Scored, SearchContext
from swarm.algorithms._moves import reflect, switch
from swarm.algorithms.cascade import second_leader
from swarm.candidates.archive import Archive
from swarm.candidates.ranking import Ranking
from swarm.space import Space

COUNT, DIMENSIONS = 6, 3


class Taped:
    """A generator that keeps what it has drawn."""

    def __init__(self):
        self.rng, self.tape = np.random.default_rng(5), []

    def __getattr__(self, name):
        if name == "bit_generator":
            return self

        def draw(*args, **options):
            source = self.rng.bit_generator if name == "random_raw" else self.rng
            self.tape.append(getattr(source, name)(*args, **options))
            return np.copy(self.tape[-1])

        return draw


def loss(point):
    return float(np.sum((point - 0.4) ** 2))


class Bench:
    """Drives an algorithm by hand, from points in the middle of the cube."""

    def __init__(self, algorithm, progress=0.0):
        space = Space({"x": swarm.Float(0, 1, size=DIMENSIONS)})
        self.archive, self.rng = Archive(DIMENSIONS, 1, 1, noisy=True), Taped()
        context = SearchContext(space, 1, 1000, self.rng, Ranking(self.archive, None), progress)
        self.proposals = algorithm.suited_to(space, 1000, 1).propose(context)
        next(self.proposals)
        self.start = np.random.default_rng(1).uniform(0.42, 0.58, (COUNT, DIMENSIONS))

    def tell(self, points):
        """The next points, and the draws that went into them."""
        ids, _ = self.archive.add(points, np.zeros(len(points), dtype=int))
        self.archive.values[ids, 0] = [loss(point) for point in points]
        self.rng.tape = []
        return self.proposals.send(Scored(points[None], ids[None])).points[0], self.rng.tape


CHI = 2 / abs(2 - 4.1 - math.sqrt(4.1**2 - 4 * 4.1))


@pytest.mark.parametrize("neighbourhood", ["global", "ring"])
@pytest.mark.parametrize(
    ("settings", "w", "c1", "c2"),
    [
        ({"inertia": 0.8, "cognitive": 1.2, "social": 1.7}, 0.8, 1.2, 1.7),
        ({"inertia": (0.9, 0.4), "cognitive": 1.5, "social": 1.5}, 0.775, 1.5, 1.5),
        ({"constriction": True, "cognitive": 2.05, "social": 2.05}, CHI, CHI * 2.05, CHI * 2.05),
    ],
)
def test_pso(settings, w, c1, c2, neighbourhood):
    bench = Bench(
        swarm.PSO(particles=COUNT, neighbourhood=neighbourhood, aligned=0, **settings),
        progress=0.25,
    )
    x, _ = bench.tell(bench.start)
    v = x - bench.start
    moved, (words,) = bench.tell(x)
    r1, r2 = np.split(words.view(np.uint32)[..., : 2 * DIMENSIONS] / 2**32, 2, axis=2)
    p = [min(old, new, key=loss) for old, new in zip(bench.start, x, strict=True)]
    for i in range(COUNT):
        around = range(COUNT) if neighbourhood == "global" else [i - 1, i, (i + 1) % COUNT]
        g = min((p[j] for j in around), key=loss)
        step = w * v[i] + c1 * r1[0, i] * (p[i] - x[i]) + c2 * r2[0, i] * (g - x[i])
        assert moved[i] == pytest.approx(np.clip(x[i] + step, 0, 1))


SIGMA = 0.696575


def mantegna(normals):
    u, v = normals
    return SIGMA * u[0] / np.abs(v[0]) ** (1 / 1.5)


def survivors(old, new):
    return np.array([b if loss(b) <= loss(a) else a for a, b in zip(old, new, strict=True)])


def test_the_reference_cuckoo():
    bench = Bench(swarm.Cuckoo(form="reference", nests=COUNT))
    x = bench.start
    flown, (z, normals) = bench.tell(x)
    assert flown == pytest.approx(x + 0.01 * mantegna(normals) * (x - min(x, key=loss)) * z[0])
    found, (uniform, shuffles, r) = bench.tell(flown)
    x, (p, q) = survivors(x, flown), shuffles[:, 0].argsort(axis=1)
    assert found == pytest.approx(x + r.item() * (uniform[0] > 0.25) * (x[p] - x[q]))


def test_the_source_cuckoo_abandons_its_worst_and_keeps_its_best():
    bench = Bench(swarm.Cuckoo(form="source", nests=COUNT, discovery=0.34))
    flown, (normals,) = bench.tell(bench.start)
    assert flown == pytest.approx(bench.start + 0.01 * mantegna(normals))
    x = survivors(bench.start, flown)
    new, (hosts, normals) = bench.tell(flown)
    assert new == pytest.approx(x[hosts[0]] + 0.01 * mantegna(normals))
    terrible = np.array([[0.9] * DIMENSIONS, [0.8] * DIMENSIONS])
    flown, (normals,) = bench.tell(terrible)
    nests = flown - 0.01 * mantegna(normals)
    expected = sorted(map(loss, [*sorted(x, key=loss)[:-2], *terrible]))
    assert sorted(map(loss, nests)) == pytest.approx(expected, abs=1e-6)


def test_reflection_folds_as_often_as_a_step_overshoots():
    assert reflect(np.array([0.3, -0.2, 1.25, 2.5, -1.75])) == pytest.approx(
        [0.3, 0.2, 0.75, 0.5, 0.25]
    )


def test_switches_flip_bits_and_move_choices_at_their_chance():
    space = Space(
        {"bit": swarm.Bits(1), "kind": swarm.Choice(["a", "b", "c"]), "x": swarm.Float(0, 1)}
    )
    rng = np.random.default_rng(0)
    points = rng.random((1, 20_000, 3)).round(1)
    changed = space.snap(switch(rng, points, space, 0.1)[0]) != space.snap(points[0])
    assert changed.mean(axis=0) == pytest.approx([0.1, 0.1, 0], abs=0.01)


@pytest.mark.parametrize("move", ["anneal", "helix", "pso", "de", "restart"])
def test_each_move_of_the_cascade(move):
    bench = Bench(swarm.Cascade(particles=COUNT, form="source", pin=move), progress=0.25)
    p = bench.start
    moved, ((mix, r1, r2, turn, anywhere), first, offset, *_, z) = bench.tell(p)
    best, runner_up = sorted(p, key=loss)[:2]
    g, h, r = np.where(mix[0] < 0.5, best, runner_up), 0.0065 * math.sin(2), 2 * turn[0] - 1
    expected = {
        "anneal": p + 0.75 * p.std(axis=0) * z[0],
        "helix": g + h * np.abs(g - p) * np.exp(r) * np.cos(2 * np.pi * r),
        "pso": p + h * 1.5 * r2[0] * (g - p),
        "de": p + h * (r1[0, :, :1] * (g - p) + p[first[0]] - p[(first + offset)[0] % COUNT]),
        "restart": anywhere[0],
    }
    assert moved == pytest.approx(expected[move])


def test_the_second_leader_is_fit_but_least_like_the_first():
    def second(points):
        merit = np.arange(12.0)[None]
        points = np.array([*points, *[points[-1]] * 8])[None]
        return list(
            second_leader(SimpleNamespace(points=points, ids=merit, merit=lambda: merit))[0, 0]
        )

    assert second([[1, 2, 3], [2, 4, 7], [3, 2, 1.5], [1, 3, 2]]) == [3, 2, 1.5]
    assert second([[0, 1], [0.1, 0], [5, 9], [1, 1]]) == [5, 9]


def test_a_cascade_particle_keeps_a_move_only_while_it_improves():
    space = {"x": swarm.Float(0, 1, size=DIMENSIONS)}
    algorithm = swarm.Cascade(particles=5, form="source")
    history = swarm.minimize(lambda p: loss(p["x"]), space, algorithm, 600).history
    following = {"anneal": {"helix", "pso"}, "helix": {"de"}, "pso": {"de"}, "de": {"levy"}}
    following |= {"levy": {"restart"}, "restart": {"anneal"}, "scatter": {"anneal"}}
    assert set(history["move"]) == set(following)
    for _, own in history.groupby("particle"):
        improved = own["value"] < own["value"].cummin().shift()
        steps = zip(
            own["move"], improved, own["move"][1:], own["generation"].diff()[1:], strict=False
        )
        for move, kept, then, gap in steps:
            assert gap > 1 or then in ({move} if kept else following[move])


def test_a_growing_penalty_follows_its_rule():
    archive = Archive(1, 1, 1, noisy=True)
    ids, _ = archive.add(np.zeros((4, 1)), np.zeros(4, dtype=int))
    archive.values[ids, 0], archive.violation[ids] = [1, 2, 3, 4], [2, 0, 0, 0]
    ranking = Ranking(archive, swarm.Penalty(100, growth=0.05))
    for _ in range(2):
        ranking.observe(ids)
    assert ranking.merit(ids) == pytest.approx([1 + 100 * (1 + 0.05 / 4) ** 2 * 2**2, 2, 3, 4])


@pytest.mark.parametrize("form", ["scaled", "source"])
def test_layered_swarms_return_all_four_of_himmelblaus_optima(form):
    def himmelblau(p):
        return (p["x"] ** 2 + p["y"] - 11) ** 2 + (p["x"] + p["y"] ** 2 - 7) ** 2

    space = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}
    result = swarm.minimize(
        himmelblau, space, swarm.Cuckoo(form=form, layers=4), 8000, vectorized=True
    )
    found = sorted((params["x"], params["y"]) for params, _ in result.optima(4))
    known = [(-3.779, -3.283), (-2.805, 3.131), (3, 2), (3.584, -1.848)]
    assert np.array(found) == pytest.approx(np.array(known), abs=0.05)


def test_tpe_is_optunas_own_search():
    import optuna

    ours = swarm.minimize(lambda p: (p["x"] - 1) ** 2, {"x": swarm.Float(-5, 5)}, "tpe", 25).history
    seed = np.random.default_rng(0).integers(2**31, size=1).item()
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda trial: (trial.suggest_float("0", -5, 5) - 1) ** 2, 25)
    assert list(ours["x"]) == pytest.approx([trial.params["0"] for trial in study.trials])
