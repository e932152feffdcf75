"""Each reader of tables gives the clean file's result for the same table as people save it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from swarm.data.features import Encoder, Feature
from swarm.data.files import find_sources, read_grids
from swarm.data.prediction import table_to_predict
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings
from swarm.data.sources import table_at
from swarm.errors import InputError
from swarm.forecasting.clock import TimeParser
from swarm.tasks.qpcr.readers import read_plates
from swarm.tasks.qpcr.readers.sheet import Sheet
from swarm.tasks.qpcr.settings import PlateSettings

HEAT, FLOW = "室外溫度（℃）", "流量（L/h）"
VALUES = np.random.default_rng(0).uniform(900, 3000, (24, 2)).round(2)
VALUES[5, 0] = np.nan
DAYS = pd.date_range("2024-01-01", periods=24)
CLEAN = pd.DataFrame({"date": DAYS, HEAT: VALUES[:, 0], FLOW: VALUES[:, 1]})
CLEAN["state"] = ["on", "off"] * 12


def csv(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)


FORMS = {
    "decimal commas": csv(sep=";", decimal=",").encode(),
    "byte-order mark": csv().encode("utf-8-sig"),
    "tabs in UTF-16": csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "GBK": csv().encode("gbk"),
    "Big5": csv().encode("big5"),
    "title": f"試驗 3\n\n{csv()}".encode(),
    "blank rows": (csv().replace("on\n", "on\n\n") + ",,,\n").encode(),
    "names": csv(header=[" DATE", "室外溫度 (°C) ", "流量[l/h]", "State "]).encode(),
    "labels": csv().replace(",on\n", ", ON \n", 3).encode(),
    "spreadsheet error": csv(na_rep="#VALUE!").encode(),
    "not available": csv(na_rep="N/A").encode(),
    "thousands": csv(float_format="{:,.2f}".format).encode(),
    "dates": csv(date_format="%Y年%m月%d日").encode(),
}


@pytest.fixture(params=FORMS)
def folder(request, tmp_path):
    (tmp_path / "log.csv").write_bytes(FORMS[request.param])
    (tmp_path / "~$log.xlsx").write_bytes(b"\x05owner")
    return str(tmp_path)


def test_training_and_test_rows(folder, tmp_path_factory):
    other = tmp_path_factory.mktemp("other") / "log.csv"
    other.write_text(csv(CLEAN.iloc[::-1, ::-1]), encoding="utf-8")
    dataset, _ = prepare(DataSettings(path=folder, test_path=str(other), target="state"))
    np.testing.assert_array_equal(dataset.training.rows.features, VALUES)
    assert dataset.training.rows.labels.tolist() == [1, 0] * 12
    np.testing.assert_array_equal(dataset.test.features, VALUES[::-1])


def test_rows_to_predict(folder):
    encoder = Encoder([Feature("state", ["off", "on"]), Feature(HEAT), Feature(FLOW)])
    _, features = table_to_predict(folder, encoder)
    np.testing.assert_array_equal(features, np.c_[[1, 0] * 12, VALUES])


def test_a_series(folder):
    table = table_at(folder, DataSettings(path=folder, target=HEAT))
    assert TimeParser(["date"]).times(table.frame).tolist() == [day.timestamp() for day in DAYS]


def test_a_plates_tables(folder):
    ((source,), _) = find_sources(Path(folder))
    sheet = Sheet.of(read_grids(source, None)[0], PlateSettings(path=folder))
    np.testing.assert_array_equal(sheet.frame.iloc[:, 1:3], VALUES)
    with pytest.raises(InputError, match="holds no amplification curves"):
        read_plates(PlateSettings(path=folder))
