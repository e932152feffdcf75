import numpy as np
import pytest
from samples import sensor_log

from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings


@pytest.fixture(scope="session", params=["state", "load", "wet"])
def training(request, tmp_path_factory):
    """Three classes, numbers and two classes, with a category and gaps."""
    folder = tmp_path_factory.mktemp("log")
    frame = sensor_log(300).assign(wet=lambda log: log["load"] + log["hum"] / 5 > 11)
    frame.loc[::9, "heat"] = np.nan
    frame.to_csv(folder / "log.csv", index=False)
    others = [name for name in ("state", "load", "wet") if name != request.param]
    return prepare(DataSettings(path=str(folder), target=request.param, drop=others))[0].training
