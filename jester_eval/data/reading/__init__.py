"""From files to Ratings. A library turns each format into cells, and the code here says what they mean.

A path becomes a Table:      archives, formats, delimited, rda
A Table becomes Cells:       head and layouts, then long or wide (with summaries), with times and dates
Cells become Ratings:        checks, scales
Other tables:                texts and features (by keyed and feature_types), folds (by named_columns)
`load` runs the steps in order.
"""
