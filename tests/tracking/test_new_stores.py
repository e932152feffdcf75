import pytest

from swarm.tracking import Tracking
from swarm.tracking.database import prepare_sqlite
from swarm.tracking.store import MlflowClient, Store


def test_only_the_first_store_waits_for_the_migrations(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Store(Tracking(tmp_path / "first", "own"))
    address = prepare_sqlite(tmp_path / "second.db", create=pytest.fail)
    assert [own.name for own in MlflowClient(address).search_experiments()] == ["Default"]


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["unwritable", "damaged"])
def test_a_store_is_made_without_a_usable_cache(tmp_path, monkeypatch, trouble):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path / "cache"))
    if trouble == "unwritable":
        cache.touch()
    else:
        Store(Tracking(tmp_path / "first"))
        next(cache.rglob("*.db")).write_text("no database" * 100)
    assert Store(Tracking(tmp_path / "second")).start("run", "identity", {"rate": 1}, {})
