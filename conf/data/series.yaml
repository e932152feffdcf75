# Your own time series, for task=rolling.
name: null       # the title in reports; null is the file's or folder's name
path: null       # a file, a zip archive or a folder
encoding: null   # of text files, such as gbk; null detects it
decimal: null    # the decimal mark, "." or ","; null takes it from the numbers
target: null     # the column to forecast
time: null       # a column, or [date, time]; null is the one column of dates
day_first: null  # for dates such as 03/04/2024
timezone: null   # such as Europe/Paris, for local times without an offset
missing: null    # values that mean missing, such as [-200]; null finds the usual codes, [] none
censored: null   # a target such as <1.5 is its limit, half of that, or dropped: limit, half, drop
drop: []         # columns that are no features
keep: []         # columns to use although they look like IDs, times or constants
