# The default: hybrid, guided, cascade or pso_plus, to suit the problem.
name: auto
