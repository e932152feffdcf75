# The default: guided, cascade or pso_plus, to suit problem and budget.
name: auto
