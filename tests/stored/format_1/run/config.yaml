data:
  _target_: jester_eval.data.File
  name: file
  good_rating: null
  scale: null
  layout: auto
  header: null
  user_column: null
  item_column: null
  rating_column: null
  missing: null
  duplicates: error
  out_of_scale: error
  non_numbers: error
  path: ratings.csv
  texts: null
  sheet: null
  texts_sheet: null
  delimiter: null
  encoding: null
split:
  _target_: jester_eval.splits.SplitFile
  name: file
  reserve: 0.0
  reserve_seed: 0
  score_reserved: false
  path: folds.csv
  sheet: null
model:
  _target_: jester_eval.models.ItemMean
  name: item_mean
seed: 0
tune: {}
top_n: []
good_rating: null
intervals: false
pictures: false
