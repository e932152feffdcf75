"""Time and peak memory of a command: `python -m benchmarks.memory swarm run ...`."""

import sys

from .measure import command_cost, show

if __name__ == "__main__":
    taken, peak = command_cost(sys.argv[1:])
    show("time", taken, "s")
    show("peak memory of all its processes", peak, "GB")
