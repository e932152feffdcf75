"""The contract, for every built-in algorithm. A new one is tested here by merely existing."""

import pytest

from swarm.algorithms import algorithm_named
from swarm.plugins import built_in_names
from swarm.testing import AlgorithmContract


class TestBuiltIn(AlgorithmContract):
    @pytest.fixture(params=built_in_names("algorithm"))
    def algorithm(self, request):
        return algorithm_named(request.param)()
