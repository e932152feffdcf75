"""The reports' figures, for results in Python."""

from collections.abc import Callable, Iterable, Sequence

from matplotlib.figure import Figure

from swarm.errors import InputError, require
from swarm.reporting.blocks import Block, FigureBlock
from swarm.reporting.comparison import SearchComparison
from swarm.reporting.convergence import convergence_figure
from swarm.reporting.diagnostics import front_blocks
from swarm.reporting.drawing import house_style
from swarm.reporting.fonts import add_fallback_fonts
from swarm.reporting.importance import importance_blocks
from swarm.reporting.landscape import Landscape
from swarm.search.result import Result
from swarm.search.summary import Run, summarise, table_of


class Plots:
    """The figures of one search, as `result.plot` gives them, or of several together.

    >>> import swarm
    >>> space = {"x": swarm.Float(-1, 1), "y": swarm.Float(-1, 1)}
    >>> results = [swarm.minimize(lambda p: p["x"] ** 2, space, a, 30) for a in ("pso", "random")]
    >>> [line.get_text() for line in swarm.Plots(*results).convergence().legends[0].texts]
    ['pso', 'random']

    Each method returns a new Matplotlib figure, not registered with pyplot. A notebook shows
    it, and `savefig` saves it. A method raises `InputError` if there is nothing to draw.

    Args:
        results: Searches of one problem. Those of one algorithm count as its seeds.
        labels: A name for each result, in place of its algorithm's.

    Raises:
        InputError: There is no result, or they differ in their parameters or objectives.
    """

    def __init__(self, *results: Result, labels: Sequence[str] | None = None) -> None:
        require(results, "there is no result to plot")
        require(labels is None or len(labels) == len(results), "give one label for each result")
        names = labels or [result.algorithm.name for result in results]
        runs = [_as_run(result, name) for result, name in zip(results, names, strict=True)]
        problems = {(*r.summary.space, *r.summary.value_names, *r.summary.signs) for r in runs}
        require(len(problems) == 1, "these results differ in their parameters or objectives")
        require(
            len({(run.summary.algorithm, run.summary.seed) for run in runs}) == len(runs),
            "two results have the same algorithm and seed: tell them apart with labels=",
        )
        self._comparison = SearchComparison(runs)

    def convergence(self) -> Figure:
        """Plot the best value so far. For several objectives, that is the hypervolume shortfall."""
        return _styled(lambda: [convergence_figure([self._comparison])])

    def parallel_coordinates(self, params: Sequence[str] | None = None) -> Figure:
        """Plot each evaluation as a line across the `params`, by default the first twelve."""
        return _styled(lambda: [self._landscape(params).parallel_coordinates()])

    def slices(self, params: Sequence[str] | None = None) -> Figure:
        """Plot the value against each of the `params`, by default the first twelve."""
        return _styled(lambda: [self._landscape(params).slices()])

    def importance(self) -> Figure:
        """Plot each parameter's importance, by a Gaussian process fitted to the evaluations."""
        needs = "importance needs 2 to 30 parameters, and 20 evaluations that succeeded"
        return _styled(lambda: importance_blocks([self._comparison]), needs)

    def front(self) -> Figure:
        """Plot the Pareto front, two objectives to a panel."""
        return _styled(lambda: front_blocks([self._comparison]), "a front needs several objectives")

    def _landscape(self, params: Sequence[str] | None) -> Landscape:
        landscape = Landscape(
            self._comparison.runs, [params] if isinstance(params, str) else params
        )
        require(landscape.parameters, "no evaluation was feasible, so there is nothing to plot")
        return landscape


def _as_run(result: Result, label: str) -> Run:
    """A problem of a batch is plotted as a search of its own."""
    summary, table = summarise([result], {"algorithm": label}), table_of([result], "")
    if result.plan.problems:
        table = table[table["problem"] == result.problem].assign(problem=0)
    return Run(summary, table)


def _styled(draw: Callable[[], Iterable[Block]], if_none: str = "") -> Figure:
    with house_style():
        for block in draw():
            if isinstance(block, FigureBlock):
                add_fallback_fonts(block.figure)
                block.figure.draw_without_rendering()  # Ticks take their style when first drawn.
                return block.figure
    raise InputError(if_none)
