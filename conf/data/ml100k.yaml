# MovieLens 100K: sparse ratings of films, from 1 to 5.
_target_: jester_eval.data.MovieLens100k
