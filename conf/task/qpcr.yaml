# Fit PCR curves, and give Cq values and quantities.
name: qpcr
model: auto      # double_sigmoid, logistic4 or logistic5; auto is the first from 60 readings up
cq: auto         # normalised, threshold, sdm or cy0; auto is the first, or the second if one is given
threshold: null  # above the baseline: one number or {target: number}; null sets one for each plate
baseline: null   # [first cycle, last cycle]; null fits each well's own with its curve
least_rise: null # the least rise that is amplification; null is 5% of the plate's typical one

replicate_gap: 0.5       # cycles from its replicates beyond which a well is flagged
drop_outliers: false     # leave flagged wells out of means and standard curves
internal_standard: null  # the target or dye whose Cq corrects the others in its tube
references: []           # reference genes, for relative expression
calibrator: null         # the sample that expression is relative to
efficiency: null         # 0.95 is 95%: one number or {target: number}; null takes the standards', else 1

fitness: sse        # what a fit is scored by: sse, rmse, r2 or adjusted_r2; a list compares them
bounds: {}          # {parameter: [low, high]}, for readings scaled to run from 0 to 1
solve_linear: true  # solve for the parameters that are linear, and search only the others
patience: [3, 10]   # iterations without a gain that end a search: for smooth and for jittery curves
min_gain: null      # the least that counts as a gain; null follows each curve's noise
