# recommenderlab on the folds in ratings.csv: recommenderlab.R PASSES METHOD...
# Only fitting and predicting are timed. Each pass over the folds prints its seconds.
suppressMessages(library(recommenderlab))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv("ratings.csv", colClasses = "numeric")
table$rating[table$rating == 0] <- .Machine$double.xmin  # Its own way to store a rating of 0.

as_matrix <- function(rows, users) {
  cells <- sparseMatrix(match(rows$user, users), rows$item + 1, x = rows$rating, dims = c(length(users), max(table$item) + 1))
  dimnames(cells) <- list(users, seq_len(ncol(cells)))
  new("realRatingMatrix", data = cells)
}

folds <- lapply(table[-(1:3)], function(role) {
  train <- table[role == 0, 1:3]
  test <- table[role == 2, 1:3]
  users <- unique(test$user)
  list(
    train = as_matrix(train, unique(train$user)), given = as_matrix(table[role == 1, 1:3], users),
    cells = cbind(match(test$user, users), test$item + 1)
  )
})

spent <- 0
for (pass in seq_len(as.integer(arguments[1]))) if (spent <= 5) for (method in arguments[-1]) {
  seconds <- 0
  predictions <- c()
  for (fold in folds) {
    began <- proc.time()[["elapsed"]]
    predicted <- predict(Recommender(fold$train, method), fold$given, type = "ratings")
    seconds <- seconds + proc.time()[["elapsed"]] - began
    predictions <- c(predictions, as(predicted, "matrix")[fold$cells])
  }
  writeBin(predictions, "predictions.bin")
  cat("seconds", seconds, "\n")
  spent <- spent + seconds
}
