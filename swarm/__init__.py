"""Tune models and fit curves with swarm algorithms, on record and against fair baselines.

Names load on first use, so that importing the package costs nothing.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

_HOMES = {
    "algorithms.cascade": ["Cascade"],
    "algorithms.cmaes": ["CMAES"],
    "algorithms.cuckoo": ["Cuckoo"],
    "algorithms.tpe": ["TPE"],
    "algorithms.grid": ["Grid"],
    "algorithms.guided": ["Guided"],
    "algorithms.hybrid": ["Hybrid"],
    "algorithms.pso": ["PSO"],
    "algorithms.pso_plus": ["PSOPlus"],
    "algorithms.random": ["Random"],
    "images.clustering": ["Clusters", "fuzzy_cmeans"],
    "curves.fitting": ["fit_curve", "fit_curves"],
    "curves.result": ["CurveFit"],
    "data.deduplication": ["deduplicate"],
    "data.frost": ["simulate_frost"],
    "data.table": ["read_table"],
    "errors": ["InputError", "SearchError", "SwarmError"],
    "integrations.optuna_sampler": ["SwarmSampler"],
    "models.learner": ["Learner", "StagedLearner"],
    "parameters": ["Bits", "Choice", "Float", "Int"],
    "search.advice": ["advise"],
    "search.earlier": ["Earlier"],
    "optimize.campaign": ["Campaign"],
    "search.trial_records": ["Trial"],
    "search.journal": ["read_journal"],
    "search.loop": ["Search"],
    "candidates.constraints": ["Equal"],
    "candidates.outcome": ["Score"],
    "search.plan": ["Noise", "Plan", "Stop"],
    "search.learning_curves": ["Pruned", "report"],
    "search.pruning": ["EpochPruner", "Pruner", "Rivals"],
    "search.callbacks": ["Callback", "Evaluations"],
    "candidates.ranking": ["Penalty"],
    "algorithms": ["Algorithm"],
    "algorithms._personal_bests": ["PersonalBests"],
    "algorithms._context": ["Proposal", "Scored", "SearchContext"],
    "search.result": ["Result"],
    "optimize": ["execute", "maximize", "minimize"],
    "search_cv": ["SwarmSearchCV"],
    "serving.estimators": ["SwarmClassifier", "SwarmRegressor"],
    "subsets.selector": ["SwarmSelector"],
    "tasks": ["Case", "Task", "load_model"],
    "reporting.findings": ["StudyMetrics", "StudyResult"],
    "reporting.plots": ["Plots"],
    "tracking": ["Tracking"],
    "workers": ["Workers"],
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}

if TYPE_CHECKING:
    from swarm.algorithms import Algorithm as Algorithm
    from swarm.algorithms._context import Proposal as Proposal
    from swarm.algorithms._context import Scored as Scored
    from swarm.algorithms._context import SearchContext as SearchContext
    from swarm.algorithms._personal_bests import PersonalBests as PersonalBests
    from swarm.algorithms.cascade import Cascade as Cascade
    from swarm.algorithms.cmaes import CMAES as CMAES
    from swarm.algorithms.cuckoo import Cuckoo as Cuckoo
    from swarm.algorithms.grid import Grid as Grid
    from swarm.algorithms.guided import Guided as Guided
    from swarm.algorithms.hybrid import Hybrid as Hybrid
    from swarm.algorithms.pso import PSO as PSO
    from swarm.algorithms.pso_plus import PSOPlus as PSOPlus
    from swarm.algorithms.random import Random as Random
    from swarm.algorithms.tpe import TPE as TPE
    from swarm.candidates.constraints import Equal as Equal
    from swarm.candidates.outcome import Score as Score
    from swarm.candidates.ranking import Penalty as Penalty
    from swarm.curves.fitting import fit_curve as fit_curve
    from swarm.curves.fitting import fit_curves as fit_curves
    from swarm.curves.result import CurveFit as CurveFit
    from swarm.data.deduplication import deduplicate as deduplicate
    from swarm.data.frost import simulate_frost as simulate_frost
    from swarm.data.table import read_table as read_table
    from swarm.errors import InputError as InputError
    from swarm.errors import SearchError as SearchError
    from swarm.errors import SwarmError as SwarmError
    from swarm.images.clustering import Clusters as Clusters
    from swarm.images.clustering import fuzzy_cmeans as fuzzy_cmeans
    from swarm.integrations.optuna_sampler import SwarmSampler as SwarmSampler
    from swarm.models.learner import Learner as Learner
    from swarm.models.learner import StagedLearner as StagedLearner
    from swarm.optimize import execute as execute
    from swarm.optimize import maximize as maximize
    from swarm.optimize import minimize as minimize
    from swarm.optimize.campaign import Campaign as Campaign
    from swarm.parameters import Bits as Bits
    from swarm.parameters import Choice as Choice
    from swarm.parameters import Float as Float
    from swarm.parameters import Int as Int
    from swarm.reporting.findings import StudyMetrics as StudyMetrics
    from swarm.reporting.findings import StudyResult as StudyResult
    from swarm.reporting.plots import Plots as Plots
    from swarm.search.advice import advise as advise
    from swarm.search.callbacks import Callback as Callback
    from swarm.search.callbacks import Evaluations as Evaluations
    from swarm.search.earlier import Earlier as Earlier
    from swarm.search.journal import read_journal as read_journal
    from swarm.search.learning_curves import Pruned as Pruned
    from swarm.search.learning_curves import report as report
    from swarm.search.loop import Search as Search
    from swarm.search.plan import Noise as Noise
    from swarm.search.plan import Plan as Plan
    from swarm.search.plan import Stop as Stop
    from swarm.search.pruning import EpochPruner as EpochPruner
    from swarm.search.pruning import Pruner as Pruner
    from swarm.search.pruning import Rivals as Rivals
    from swarm.search.result import Result as Result
    from swarm.search.trial_records import Trial as Trial
    from swarm.search_cv import SwarmSearchCV as SwarmSearchCV
    from swarm.serving.estimators import SwarmClassifier as SwarmClassifier
    from swarm.serving.estimators import SwarmRegressor as SwarmRegressor
    from swarm.subsets.selector import SwarmSelector as SwarmSelector
    from swarm.tasks import Case as Case
    from swarm.tasks import Task as Task
    from swarm.tasks import load_model as load_model
    from swarm.tracking import Tracking as Tracking
    from swarm.workers import Workers as Workers


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name not in _HOME_OF:
        raise AttributeError(f"module 'swarm' has no attribute {name!r}")
    return getattr(importlib.import_module(f"swarm.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    from swarm.extras import has_extra

    # help() and `import *` load every name that is listed.
    return sorted(_HOME_OF.keys() - (set() if has_extra("optuna") else {"SwarmSampler"}))


def _load_pyfunc(path: str) -> Any:
    """Open a model for `mlflow.pyfunc`, which calls this in the module that MLmodel names."""
    return importlib.import_module("swarm.serving.pyfunc").ServedModel(path)


# The MLmodel files of stored models, up to release 0.3.0, name this module as their loader.
sys.modules["swarm.pyfunc"] = sys.modules[__name__]
