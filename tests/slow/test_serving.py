import json

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests
from pandas.testing import assert_frame_equal
from samples import QUICK

from swarm.tracking import Tracking
from swarm.tracking.store import Store

pytestmark = pytest.mark.slow


def orders(rows, seed):
    """Every kind of column decides `late`, and each has gaps."""
    rng = np.random.default_rng(seed)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=rows), "D")
    table = pd.DataFrame(
        {
            "day": day.strftime("%d/%m/%Y"),
            "items": pd.array(rng.integers(1, 9, rows), "Int64"),
            "stops": rng.integers(1, 9, rows),
            "depot": rng.choice(["007", "7", "A1"], rows),
            "carrier": rng.choice(["road", "rail", "温度"], rows),
            "insured": pd.array(rng.random(rows) < 0.5, "boolean"),
            "discount": [f"{share}%" for share in rng.integers(30, size=rows)],
        }
    )
    risk = table["items"] / 4 + table["stops"] / 4 + table["discount"].str[:-1].astype(int) / 15
    risk += 2 * (day.day_of_week > 4) + 2 * (table["depot"] == "007") + (table["carrier"] == "rail")
    late = np.where(risk + table["insured"] > 5.3, "late", "on time")
    gaps = (rng.random(table.shape) < 0.05) & (table.columns != "stops")
    return table.mask(gaps).assign(late=late)


def test_mlflows_server_answers_as_swarm_predict_does(shell, serving, project, monkeypatch):
    orders(900, 0).to_csv("orders.csv", index=False)
    new = orders(60, 1).drop(columns="late")
    new.to_csv("new.csv", index=False)
    data = ["data.path=orders.csv", "data.target=late", "data.feature_counts=[all]"]
    shell("swarm", "run", *data, *QUICK, "out=out")
    shell("swarm", "predict", "out/model", "new.csv", "-o", "expected.csv")
    expected = pd.read_csv("expected.csv")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Tracking().address)
    uri = f"runs:/{Store(Tracking()).finished('study')[0].info.run_id}/model"
    model = mlflow.pyfunc.load_model(uri)
    assert model.metadata.metadata["columns"] == dict(
        zip(new, ["date", "number", "number", "code", *["category"] * 2, "number"], strict=True)
    )
    dated = new.assign(day=pd.to_datetime(new["day"], dayfirst=True))
    typed = dated.astype({"carrier": "category"})
    assert_frame_equal(model.predict(typed), expected, check_dtype=False)

    def bodies(rows):
        yield {"data": rows.to_csv(index=False).encode(), "headers": {"Content-Type": "text/csv"}}
        for orient in "records", "split":
            yield {"json": {f"dataframe_{orient}": json.loads(rows.to_json(orient=orient))}}

    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "-h", "127.0.0.1"]
    with serving(*command) as (port, _):
        address = f"http://127.0.0.1:{port}/invocations"
        # In a small request, a column may hold only gaps, or only what looks like a number.
        singles = [[new[name].isna().idxmax()] for name in new]
        for chosen in new.index, new.index[new["depot"] == "007"], *singles:
            for body in bodies(new.loc[chosen]):
                reply = requests.post(address, **body)
                assert reply.ok, reply.text
                answers = pd.DataFrame(reply.json()["predictions"], chosen)
                assert_frame_equal(answers, expected.loc[chosen])
        no_stops = {
            "dataframe_records": json.loads(new.assign(stops=None).to_json(orient="records"))
        }
        refusal = requests.post(address, json=no_stops)
        assert refusal.status_code == 400 and "no usable value here: stops" in refusal.text
        assert requests.post(address, json=no_stops | {"params": {"allow_empty": True}}).ok
