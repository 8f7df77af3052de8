# Held out. Elo ratings from a data frame of matches, kept in a named vector.
f <- function(matches, k = 20) {
  teams <- unique(c(matches$home, matches$away))
  rating <- setNames(rep(1500, length(teams)), teams)
  matches$expected <- NA_real_
  for (i in seq_len(nrow(matches))) {
    home <- matches$home[i]
    away <- matches$away[i]
    expected <- 1 / (1 + 10^((rating[[away]] - rating[[home]]) / 400))
    score <- switch(matches[i, "result"], win = 1, draw = 0.5, 0)
    rating[home] <- rating[home] + k * (score - expected)
    rating[away] <- rating[away] - k * (score - expected)
    matches$expected[i] <- expected
  }
  list(rating = rating, matches = matches)
}

make_args <- function(scale = 1) {
  n <- round(5000 * scale)
  list(matches = data.frame(
    home = sample(month.name, n, TRUE), away = sample(state.name[1:12], n, TRUE),
    result = sample(c("win", "draw", "loss"), n, TRUE)
  ))
}
