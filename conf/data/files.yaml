# Your own table. The other tables' configs start from these values.
name: null        # the title in reports; null is the file's or folder's name
path: null        # a file, a zip archive or a folder
test_path: null   # test rows in files of their own
simulate: null    # built-in data only
encoding: null    # of text files, such as gbk; null detects it
decimal: null     # the decimal mark, "." or ","; null takes it from the numbers

target: null      # the column to predict
kind: auto        # classes or numbers; auto is classes for text and for up to 20 whole numbers
order: []         # text classes from low to high, for the mean level error
positive: null    # of two classes; null is the one labelled 1, true or yes, or else the rarer
weight: null      # a column that says how much each row counts, in fits and in scores
match_case: false # keep labels apart that differ only in letter case
missing: null     # values that mean missing, such as [-200]; null finds the usual codes, [] none
censored: null    # a target such as <1.5 is its limit, half of that, or dropped: limit, half, drop
drop: []          # columns that are no features
keep: []          # columns to use although they look like IDs, times or constants
categorical: []   # columns of numbers that are labels, such as postcodes
calendar: null    # of each date: hour, weekday, day_of_month, day_of_year, trend; null chooses

group: null       # a column whose rows stay together; null is files, or blocks of rows
time: null        # a column, or [date, time]: test on the latest rows
day_first: null   # for dates such as 03/04/2024
split: groups     # keeps units, copies and time apart; blocks looks for none; random flatters logs
test_share: 0.25  # the share that is held out to test on
folds: 3          # validation folds (for task=features, outer ones); 1 is a single hold-out, and
                  # auto, as task=table has it, is 5, and fewer for large tables
seed: 0           # of the split and the cleaning, so that search seeds share them

min_rows: 0       # leave out shorter files
dedup:            # merging training rows that are alike
  window: 100     # kept rows to compare each row with; 0 turns deduplication off
  key: null       # the sort key; null is the target
  passes: []      # more keys, each for another pass
  tolerance: 0.0  # one number, or {column: number}
  weigh: true     # a kept row counts for the copies that it replaces
undersample: 1.0  # the share of the commonest class to keep
clean_first: false    # clean before splitting, as some papers do; this leaks
selection: rfe        # or swarm, which searches for a subset of each size
feature_counts: auto  # such as [6, 12, all], each with its own search; auto validates for one
