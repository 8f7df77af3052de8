# Splits formulas into tokens character by character, and checks a ciphered copy for palindromes.
tokenise <- function(text) {
  tokens <- character(0)
  word <- ""
  for (ch in strsplit(text, "")[[1]]) {
    if (ch %in% c("+", "-", "*", "/", "(", ")", " ")) {
      if (nzchar(word)) tokens <- c(tokens, word)
      if (ch != " ") tokens <- c(tokens, ch)
      word <- ""
    } else {
      word <- paste0(word, ch)
    }
  }
  c(tokens, word)
}

f <- function(formulas, shift = 3) {
  counts <- integer(length(formulas))
  palindromes <- 0
  for (i in seq_along(formulas)) {
    tokens <- tokenise(formulas[i])
    counts[i] <- length(unique(tokens))
    for (token in tokens) {
      if (nchar(token) > 1 && substr(token, 1, 1) %in% letters) {
        secret <- intToUtf8((utf8ToInt(token) - 97 + shift) %% 26 + 97)
        mirrored <- paste(rev(strsplit(secret, NULL)[[1]]), collapse = "")
        palindromes <- palindromes + (secret == mirrored)
      }
    }
  }
  list(counts = counts, palindromes = palindromes)
}

make_args <- function(scale = 1) {
  words <- c("level", "rate", "x", "noon", "42", "(beta)", "income", "3.14")
  one <- function() paste(sample(words, 8, TRUE), collapse = sample(c(" + ", "*", " / "), 1))
  list(formulas = replicate(round(1500 * scale), one()))
}
