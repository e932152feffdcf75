"""The search for a blend: a portfolio first, then the candidates that its blend gains most from."""

import json
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats, Params
from swarm.candidates.outcome import Score
from swarm.data.dataset import Training
from swarm.errors import SearchError, one_line, require
from swarm.fingerprint import fingerprint, plain, source_digest
from swarm.models.blend_settings import BlendSettings
from swarm.models.blending import BlendLoss, best_stretch, blend_weights
from swarm.models.decisions import DecisionRule, fit_decision_rule
from swarm.models.latency import latency_ms
from swarm.models.metrics import metric_for
from swarm.models.model import LearnerModel, ModelPart
from swarm.models.pool import Candidate, CandidatePool
from swarm.models.portfolio import portfolio_for
from swarm.models.prospects import cost_per_prospect
from swarm.models.recall import RowMemory, best_prior_weight
from swarm.models.uncertainty import gain_in_standard_errors
from swarm.search.plan import Plan, Stop
from swarm.workers import Workers

_log = logging.getLogger(__name__)
USUAL_BUDGET = 12  # The portfolio counts towards it.
TRIAL_SHARE = 0.25  # The weight at which a candidate is tried in the portfolio's blend.
REFIT_SHARE = 0.7  # Of a member's weight; its fold models share the rest. From the design tables.
_LEAST_EVIDENCE = 1.0  # In standard errors.
# In time order, a drift of the level lasts through a whole fold. A search soon finds a candidate
# that happened to err the same way in those few folds.
_LEAST_EVIDENCE_IN_TIME = 2.0
# Of a time limit. The rest is for the candidates then under way, and for the refits.
_PORTFOLIO_TIME = 0.5
_SEARCH_TIME = 0.15
_LATENCY_MARGIN = 0.8  # Learners that run in turn are slower than each alone.


class BlendMember(NamedTuple):
    """A candidate and its share of a blend."""

    candidate: Candidate
    weight: float


@dataclass(frozen=True)
class Blend:
    """The recipe of a weighted mean of candidates.

    Attributes:
        pool: Fits the members, and keeps their fits.
        members: The heaviest first.
        averages_folds: Whether a member is the mean of its fold models and of its refit on all the
            rows, or that refit alone.
        stretch: The factor and the offset that are applied to the mean.
        prior_weight: That of the model's `RowMemory`, or None if it is to have none.
    """

    pool: CandidatePool
    members: Sequence[BlendMember]
    averages_folds: bool
    stretch: tuple[float, float] = (1.0, 0.0)
    prior_weight: float | None = None

    @cached_property
    def out_of_fold(self) -> Floats:
        """The prediction for each training row, or NaN for one that no fold holds out."""
        shares = (w * self.pool.out_of_fold(candidate).predictions for candidate, w in self.members)
        return self.stretch[0] * sum(shares, start=next(shares)) + self.stretch[1]

    def description(self) -> list[Params]:
        """Return each member's family, weight and parameters."""
        return [
            {"family": own.family, "weight": weight, "params": self.pool.out_of_fold(own).params}
            for own, weight in self.members
        ]

    def prefit(self, workers: Workers) -> None:
        """Fit the members side by side, so that `fit` finds them in the store."""
        workers.map(self.pool.prefit, [(member.candidate,) for member in self.members])

    def fit(self, training: Training) -> LearnerModel:
        """Return the model. On other rows than the pool's, each member is validated anew."""
        pool, parts = replace(self.pool, training=training), []
        factor, offset = self.stretch
        for candidate, share in self.members:
            weight = factor * share
            folds = pool.fold_learners(candidate) if self.averages_folds else []
            own = weight * REFIT_SHARE if folds else weight
            parts.append(ModelPart(candidate.family, pool.refitted_learner(candidate), own))
            parts += [ModelPart(candidate.family, f, (weight - own) / len(folds)) for f in folds]
        memory = RowMemory.of(training, self.prior_weight) if self.prior_weight else None
        return LearnerModel(parts, training.encoder, training.target, offset=offset, memory=memory)


@dataclass(frozen=True)
class BlendGain:
    """An objective: the loss of a blend once a candidate has joined it, at a fixed share.

    A candidate scores well by being right where the blend is wrong, and not by being good alone.
    The blend is fixed, so a value depends on no other evaluation.

    Attributes:
        pool: Fits the candidates.
        loss: On the rows that some fold holds out.
        blend: The terms of the blend on those rows.
    """

    pool: CandidatePool
    loss: BlendLoss
    blend: Floats

    @property
    def key(self) -> str:
        """A digest of all that the values depend on."""
        return fingerprint([self.pool.key, self.blend, source_digest(BlendGain, BlendLoss)])

    def __call__(self, point: Params) -> Score:
        kept = self.pool.out_of_fold(Candidate.at(point))
        own = self.loss.terms(kept.predictions[self.pool.training.rows.fold >= 0])
        value = self.loss((1 - TRIAL_SHARE) * self.blend + TRIAL_SHARE * own)
        # A history's own columns lose the type of a parameter that only some candidates have.
        notes = {"loss_alone": float(self.loss(own)), "point": json.dumps(plain(point))}
        return Score(float(value), notes=notes)


class BlendSearch:
    """The steps from a table to a blend: `fit_portfolio`, a search by `plan`, then `hand_over`.

    Args:
        training: The rows, with their folds.
        settings: The families and the limits.
        store_folder: Where the candidates' fits are kept between the steps.
    """

    def __init__(self, training: Training, settings: BlendSettings, store_folder: Path) -> None:
        self.training, self.settings = training, settings
        self.metric = metric_for(settings.metric, training.target)
        self.pool = CandidatePool(training, settings.by_family, self.metric, store_folder.resolve())
        self.validated: Flags = training.rows.fold >= 0
        held = training.validated
        self.loss = BlendLoss(self.metric.smooth, held.labels, held.sample_weight)

    def fit_portfolio(self, workers: Workers) -> list[Candidate]:
        """Cross-validate the portfolio, and return those of it that worked within the time limit.

        Raises:
            SearchError: None did.
        """
        portfolio, limit = self._portfolio, self.settings.time_limit
        deadline = time.time() + _PORTFOLIO_TIME * (limit or np.inf)
        calls = [(own, deadline if place else np.inf) for place, own in enumerate(portfolio)]
        problems = workers.map(partial(_problem_of, self.pool), calls)
        for candidate, problem in zip(portfolio, problems, strict=True):
            if problem:
                _log.warning("  A %s of the portfolio is left out: %s", candidate.family, problem)
        if all(problems):
            raise SearchError(f"no model could be fitted: {problems[0]}")
        return [own for own, problem in zip(portfolio, problems, strict=True) if not problem]

    @property
    def _portfolio(self) -> list[Candidate]:
        return portfolio_for(self.pool.families)[: self.settings.portfolio]

    def objective(self, portfolio: Sequence[Candidate]) -> BlendGain:
        """Return what a search minimises, given the result of `fit_portfolio`."""
        terms = self._terms(portfolio)
        return BlendGain(self.pool, self.loss, blend_weights(self.loss, terms) @ terms)

    def plan(self, portfolio: Sequence[Candidate]) -> Plan:
        """Return the search's plan. It starts at the portfolio, which it finds in the store."""
        limit, classes = self.settings.time_limit, len(self.training.target.classes or ())
        start = [candidate.point for candidate in portfolio]
        weights = blend_weights(self.loss, self._terms(portfolio)).tolist()
        space = self.pool.space
        cost = partial(
            cost_per_prospect, space=space, portfolio=start, weights=weights, classes=classes
        )
        plan = Plan(space, start=start, cost=cost)
        if limit and len(portfolio) < len(self._portfolio):  # No time is left for a new candidate.
            return replace(plan, repair=partial(_one_of, start), stop=Stop(seconds=1e-9))
        return replace(plan, stop=Stop(seconds=_SEARCH_TIME * limit)) if limit else plan

    def candidates(self, portfolio: Sequence[Candidate], history: pd.DataFrame) -> list[Candidate]:
        """Return the portfolio, and then all else that a search's `history` has scored."""
        points = map(json.loads, history.loc[history["status"] == "ok", "point"])
        return [*portfolio, *(own for own in map(Candidate.at, points) if own not in portfolio)]

    def blend(self, candidates: Sequence[Candidate]) -> Blend:
        """Return the best blend of these candidates that meets the latency limit.

        Raises:
            InputError: No candidate is quick enough.
        """
        limit, latencies = _LATENCY_MARGIN * (self.settings.latency_ms or np.inf), None
        if self.settings.latency_ms:
            latencies = [self._latency_ms(candidate) for candidate in candidates]
            require(
                min(latencies) <= limit,
                f"no model meets task.latency_ms; the least that one could meet is"
                f" {min(latencies) / _LATENCY_MARGIN:.2g}",
            )
        terms = self._terms(candidates)
        weights = blend_weights(self.loss, terms, latencies, limit)
        chosen = [i for i in np.argsort(-weights, kind="stable") if weights[i]]
        models = self.training.rows.fold.max() + 2
        has_time = not latencies or models * sum(latencies[i] for i in chosen) <= limit
        members = [BlendMember(candidates[i], float(weights[i])) for i in chosen]
        # In time order, a fold's model has not seen the latest rows, which matter most.
        averages_folds = has_time and not self.training.forward
        blend = Blend(self.pool, members, averages_folds, best_stretch(self.loss, weights @ terms))
        if not self.settings.recall:
            return blend
        prior_weight = best_prior_weight(self.training, self.loss, weights @ terms)
        return replace(blend, prior_weight=prior_weight)

    def best_alone(self, candidates: Sequence[Candidate]) -> Blend:
        """Return the recipe of one fit of the candidate with the lowest loss."""
        best = candidates[int(self.loss(self._terms(candidates)).argmin())]
        return Blend(self.pool, [BlendMember(best, 1.0)], averages_folds=False)

    def hand_over(self, portfolio: Sequence[Candidate], candidates: Sequence[Candidate]) -> Blend:
        """Return the blend of all the candidates, or that of the portfolio if it is as good.

        The former must validate better by more than chance would explain.
        """
        searched, start = self.blend(candidates), self.blend(portfolio)
        rows, smooth = self.training.validated, self.metric.smooth
        predictions = (blend.out_of_fold[self.validated] for blend in (searched, start))
        gain = gain_in_standard_errors(smooth, self.training.target, rows, *predictions)
        least = _LEAST_EVIDENCE_IN_TIME if self.training.forward else _LEAST_EVIDENCE
        return searched if gain > least else start

    def decision_rule(self, blend: Blend) -> DecisionRule:
        """Return the calibration and the thresholds for a blend, as far as the settings allow."""
        return fit_decision_rule(
            self.training,
            blend.out_of_fold[self.validated],
            self.metric,
            calibrate=self.settings.calibrate,
            thresholds=self.settings.thresholds,
        )

    def score(self, blend: Blend) -> float:
        """Return a blend's out-of-fold score by the user's metric."""
        predicted = blend.out_of_fold[self.validated]
        return self.metric.score(
            self.loss.truth, predicted, self.training.target, self.loss.weights
        )

    def _terms(self, candidates: Sequence[Candidate]) -> Floats:
        kept = (self.pool.out_of_fold(candidate).predictions for candidate in candidates)
        return np.array([self.loss.terms(predicted[self.validated]) for predicted in kept])

    def _latency_ms(self, candidate: Candidate) -> float:
        learner = self.pool.fold_learners(candidate)[-1]
        return latency_ms(learner.predict, self.training.rows.features)


def _problem_of(pool: CandidatePool, candidate: Candidate, deadline: float) -> str | None:
    """Cross-validate a candidate, and return what kept it from working, if anything did."""
    if time.time() > deadline:
        return "task.time_limit leaves no time for it"
    try:
        predictions = pool.out_of_fold(candidate).predictions
    except OSError:
        raise  # A full disk is not the candidate's fault.
    except Exception as error:
        return one_line(error)
    is_finite = np.isfinite(predictions[pool.training.rows.fold >= 0]).all()
    return None if is_finite else "its predictions are not all finite"


def _one_of(points: Sequence[Params], proposed: Params) -> Params:
    return proposed if proposed in points else points[0]
