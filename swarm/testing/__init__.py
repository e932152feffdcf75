"""The test suite that every algorithm must pass, for use on your own. It needs pytest."""

import pytest

pytest.register_assert_rewrite("swarm.testing.contract")

from swarm.testing.contract import AlgorithmContract as AlgorithmContract  # noqa: E402
