"""An algorithm from outside the package, written with public names alone."""

from dataclasses import dataclass

import swarm


@dataclass(frozen=True, kw_only=True)
class BareBones(swarm.Algorithm):
    """Kennedy's bare-bones swarm: a normal draw between a particle's best and the leader."""

    size_setting = "particles"

    particles: int = 10
    spread: float = 1.0

    def propose(self, context):
        best = swarm.PersonalBests(context, (yield context.latin_hypercube(self.particles)))
        while True:
            own, leader = best.points, best.leaders()
            width = self.spread * abs(own - leader) + 0.1 * (1 - context.progress)
            points = context.rng.normal((own + leader) / 2, width).clip(0, 1)
            best.offer((yield swarm.Proposal(points, "gaussian")))
