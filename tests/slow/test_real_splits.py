"""What the default split makes of public data."""

import numpy as np
import pytest

from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings

pytestmark = pytest.mark.slow


def test_independent_rows_keep_their_features_and_their_side(real_data):
    """Only copies may change sides, unless they are so many that the blocks are drawn anew."""
    tables = dict.fromkeys(real_data.glob("tables/*.gz"), "target")
    tables[real_data / "business/card_default.csv.gz"] = "default"
    tables[real_data / "business/lending_club.csv.gz"] = "Class"
    assert len(tables) > 2
    for path, target in tables.items():
        (default, log), (blocks, _) = (
            prepare(DataSettings(path=str(path), target=target, split=split))
            for split in ("groups", "blocks")
        )
        assert (default.group_unit, log.warnings) == ("blocks of rows", []), path
        assert default.training.encoder.names == blocks.training.encoder.names, path
        assert len(default.test) == pytest.approx(len(blocks.test), rel=0.25), path
        if not any(note.startswith("Copies") for note in log.notes):
            assert np.array_equal(default.test.features, blocks.test.features, equal_nan=True), path


@pytest.mark.parametrize(
    ("folder", "target"),
    [
        ("room_occupancy", "Room_Occupancy_Count"),
        ("skab", "anomaly"),
        ("cnc_mill", "tool_condition"),
    ],
)
def test_sensor_logs_are_split_by_file_or_block(real_data, folder, target):
    (default, log), (blocks, _) = (
        prepare(DataSettings(path=str(real_data / folder), target=target, split=split))
        for split in ("groups", "blocks")
    )
    assert not log.warnings
    assert np.array_equal(default.test.features, blocks.test.features, equal_nan=True)
    assert np.array_equal(default.training.rows.fold, blocks.training.rows.fold)
