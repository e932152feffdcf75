import pytest

from swarm.tracking import Tracking
from swarm.tracking.store import Store


@pytest.fixture
def remote(project, monkeypatch):
    """The project's store as a server: it is sent less, and only through MLflow's client."""
    address = Tracking().address
    monkeypatch.setattr(Tracking, "address", address)
    monkeypatch.setattr(Tracking, "database", None)
    assert Store(Tracking()).upload == "scores"
    return project
