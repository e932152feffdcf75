"""On public tables whose every column is a real feature, the column rules lose nothing."""

import numpy as np
import pandas as pd
import pytest

from swarm.data.features import learn_encoder
from swarm.data.settings import DataSettings
from swarm.data.sources import table_at

pytestmark = pytest.mark.slow
TARGETS = {"births": "births", "card_default": "default", "lending_club": "Class"}


def test_every_feature_and_target_is_as_pandas_reads_it(real_data):
    paths = [path for kind in ("tables", "business") for path in real_data.glob(f"{kind}/*.csv.gz")]
    if not paths:
        pytest.skip("SWARM_DATA holds no tables")
    for path in paths:
        target = TARGETS.get(path.name.removesuffix(".csv.gz"), "target")
        plain = pd.read_csv(
            path, keep_default_na=False, na_values=[""], float_precision="round_trip"
        )
        settings = DataSettings(path=str(path), target=target)
        table = table_at(str(path), settings)
        assert table.frame[target].count() == plain[target].count(), path
        is_training = np.arange(len(table)) % 4 > 0
        encoder, _ = learn_encoder(table.rows(is_training), {target}, [], settings)
        varying = plain.columns[plain[is_training].nunique(dropna=False) > 1]
        assert set(encoder.names) == set(varying) - {target, "date"}, path
        for feature, values in zip(encoder.features, encoder.encode(table.frame)[0].T, strict=True):
            column = plain[feature.name]
            if feature.categories:
                # Each label has a code of its own, so no model can do worse than on the text.
                pairs = set(
                    zip(
                        column[is_training].fillna(""),
                        np.nan_to_num(values[is_training], nan=-1),
                        strict=True,
                    )
                )
                assert len(pairs) == len(dict(pairs)) == len({code for _, code in pairs}), (
                    path,
                    feature.name,
                )
            else:
                np.testing.assert_array_equal(values, column, f"{path} {feature.name}")
