# Your own folds: a CSV with the columns fold,user,item,role.
_target_: jester_eval.splits.SplitFile
