"""2,500 subsets of singh's genes, against cross_val_score: python -m benchmarks.subsets"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score

import swarm

from .measure import median_seconds, show

SUBSETS, SAMPLE = 2500, 100


def main() -> None:
    genes = pd.read_csv(Path(os.environ["SWARM_DATA"]) / "singh/singh.csv.gz")
    labels = genes.pop("label").to_numpy()
    x = ((genes - genes.mean()) / genes.std()).to_numpy()
    ours = median_seconds(
        lambda s: swarm.SwarmSelector(budget=SUBSETS, random_state=s).fit(x, labels)
    )
    show("the whole search, with its ranking", ours, "s")
    for model in RidgeClassifier(), LogisticRegression():

        def one_by_one(seed, model=model):
            for subset in np.random.default_rng(seed).integers(x.shape[1], size=(SAMPLE, 20)):
                cross_val_score(model, x[:, subset], labels, cv=5, scoring="roc_auc")

        theirs = median_seconds(one_by_one) * SUBSETS / SAMPLE
        show(f"cross_val_score of {type(model).__name__}: {theirs:.0f} s", theirs / ours, "x", "20")


if __name__ == "__main__":
    main()
