"""Reading users' files as Ratings. A library turns each format into cells, and the code here says what they mean.

`load` runs these steps in order:

1. A path becomes a `Table`, which is a grid of cells: `archives`, `formats`, `delimited` and `rda`.
2. The table's first rows show its layout: `head`, `headers` and `layouts`.
3. The table becomes `Cells`, with a user, an item and a value each: `long`, `wide` or `sequences`.
   They find the times with `time_columns`, `times` and `dates`, and leave out what is no rating or interaction with
   `skipping`, `outcomes` and `summaries`.
4. The cells are checked and become `Ratings`: `checks`, `scales` and `repeats`.

Other tables are matched to the ratings afterwards. `texts` and `features` read tables of items or users, and `leaks`
guards the features. `named_columns` and `folds` read predictions and split files.
"""
