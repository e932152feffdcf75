# Your own PCR run, for task=qpcr.
name: null      # the title in reports; null is the file's or folder's name
path: null      # an instrument's file, a table, or a folder with a file for each plate
channels: {}    # instead of path, a file for each channel: +data.channels.FAM=fam.csv
simulate: null  # built-in data only
skip: []        # files of the folder to leave out
samples: null   # a sample sheet: a table, or rows such as [{well: A1, sample: liver}]
header: null    # whether a first row of numbers names the wells; null tells from the numbers
encoding: null  # of text files, such as gbk; null detects it
decimal: null   # the decimal mark, "." or ","; null takes it from the numbers
