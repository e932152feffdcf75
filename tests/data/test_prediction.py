"""New rows are read as the training rows were, or refused with the cause."""

import io
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import swarm
from swarm.data.features import Encoder, Feature, learn_encoder
from swarm.data.prediction import TablePredictor, table_to_predict
from swarm.data.settings import DataSettings
from swarm.data.target import Target
from swarm.fingerprint import plain

HEADER = "rate,share,humidity,power,country,shop_id,sparse"
ROWS = ["0.9,90%,45,3 kW,EU,01,", "0.125,12.5%,80,4.5 kW,NA,02,7"]
FEATURES = [[0, 45, 3, 0.9, 0.9, 0, np.nan], [1, 80, 4.5, 0.125, 0.125, 1, 7]]


@dataclass
class Sum(TablePredictor):
    encoder: Encoder
    target = Target("y")
    decimal = None

    def predict_encoded(self, features):
        return np.nansum(features, axis=1)


@pytest.fixture
def saved(tmp_path):
    def run(*rows, header=HEADER):
        (tmp_path / "rows.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return tmp_path / "rows.csv"

    return run


@pytest.fixture
def encoder(saved):
    path = saved(*ROWS * 20, "0.5,50%,60,9 kW,US,02,8")
    settings = DataSettings(path=str(path), target="y")
    learned, _ = learn_encoder(swarm.read_table(path), (), (), settings)
    return Encoder.from_json(json.loads(json.dumps(plain(learned))))


def test_a_row_reads_alone_as_it_does_among_others(saved, encoder):
    for row, expected in zip(ROWS, FEATURES, strict=True):
        frame = pd.read_csv(io.StringIO(f"{HEADER}\n{row}"), keep_default_na=False)
        for data in saved(row), frame:
            np.testing.assert_array_equal(table_to_predict(data, encoder)[1], [expected])


def test_a_percentage_is_its_fraction_in_any_format(saved, encoder, tmp_path):
    swapped = saved("90%,0.9,45,3 kW,EU,01,", "12.5 %,0.125,80,4.5,NA,02,7")
    pd.read_csv(swapped, keep_default_na=False).to_excel(tmp_path / "rows.xlsx", index=False)
    for path in swapped, tmp_path / "rows.xlsx":
        np.testing.assert_array_equal(table_to_predict(path, encoder)[1], FEATURES)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("90%", "90", "'share' reaches 90, but had percentages"),
        ("45", "45%", "'humidity' has percentages"),
        ("3 kW", "3000 W", "'power' is in W, but was in kW"),
    ],
)
def test_another_unit_is_refused(saved, encoder, old, new, cause):
    with pytest.raises(swarm.InputError, match=cause):
        table_to_predict(saved(ROWS[0].replace(old, new)), encoder)


def test_files_that_disagree_on_percentages_are_refused(saved, encoder, tmp_path):
    saved(*ROWS).rename(tmp_path / "other.csv")
    saved(ROWS[0].replace("90%", "90"))
    with pytest.raises(swarm.InputError, match="column 'share' mixes %"):
        table_to_predict(tmp_path, encoder)


def test_a_code_that_training_never_saw_is_missing(saved, encoder):
    _, features = table_to_predict(saved(ROWS[0].replace("45", "-999")), encoder)
    assert np.isnan(features[0, encoder.names.index("humidity")])


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        (["0.9,,,,,,"], "country, humidity, power, share, shop_id;"),
        ([row.replace("45", "").replace("80", "") for row in ROWS], "humidity;"),
        ([row.replace("45", "wet").replace("80", "dry") for row in ROWS], "humidity;"),
    ],
)
def test_empty_columns_that_were_full_are_refused(saved, encoder, rows, named):
    with pytest.raises(swarm.InputError, match=f"full in training .*: {named} .*allow_empty"):
        Sum(encoder).predict(saved(*rows))
    assert Sum(encoder).predict(saved(*rows), allow_empty=True)["prediction"].count() == len(rows)


@pytest.mark.parametrize(
    "rows", [[ROWS[0]] * 9, [ROWS[0].replace("EU", "JP")] * 9, [ROWS[0].replace("45", "")]]
)
def test_the_odd_gap_or_new_category_is_predicted(saved, encoder, rows):
    assert Sum(encoder).predict(saved(*rows))["prediction"].count() == len(rows)


def test_an_encoder_of_version_1_reads_as_it_did(saved):
    names = {"rate": None, "country": ["EU", "US"], ",,": [",", ",,"]}
    features = [{"type": "feature", "name": n, "categories": c} for n, c in names.items()]
    old = Encoder.from_json({"type": "encoder", "features": features, "match_case": False})
    path = saved("12.5%;NA;,", "-999;US;,,", "<3;EU;,", header="rate;country;,,")
    for encoder in old, Encoder.from_json(plain(old)):
        np.testing.assert_array_equal(
            table_to_predict(path, encoder)[1], [[12.5, np.nan, 0], [-999, 1, 1], [np.nan, 0, 0]]
        )


IDS = ["007", "1.10", "NA", "", "12345678901234567890", "1e5", "12%", "=1+1"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_kept_columns_stay_as_typed_and_beside_their_rows(tmp_path, suffix):
    frame = pd.DataFrame({"Order ID": IDS, "x": range(8), "n": range(100, 108)})
    frame = frame[:-1] if suffix == "xlsx" else frame  # There, the last would be a formula.
    write = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}[suffix]
    for name, part in ("a", frame[:3]), ("b", frame[3:].iloc[:, ::-1]):
        getattr(part, write)(tmp_path / f"{name}.{suffix}", index=False)
    predicted = Sum(Encoder([Feature("x")])).predict(tmp_path, keep=["order_id", "x", "n"])
    assert list(predicted) == ["prediction", "file", "order_id", "x", "n"]
    assert predicted["prediction"].tolist() == frame["x"].tolist()
    assert predicted.iloc[:, 2:].to_numpy().tolist() == frame.astype(str).to_numpy().tolist()


def test_a_frame_keeps_its_columns_types_and_a_wrong_name_is_refused(saved):
    model = Sum(Encoder([Feature("x")]))
    frame = pd.DataFrame({"id": [2**60, 7], "x": [1.0, 2.0], "prediction": 0}, index=[5, 5])
    pd.testing.assert_series_equal(model.predict(frame, keep="id")["id"], frame["id"])
    for data in frame, saved("1,2,3", header="id,x,prediction"):
        with pytest.raises(swarm.InputError, match="unknown column 'idd'"):
            model.predict(data, keep="idd")
        with pytest.raises(swarm.InputError, match="cannot keep"):
            model.predict(data, keep="prediction")
