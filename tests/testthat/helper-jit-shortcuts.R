# A value with what `identical()` overlooks: the order of attributes, how row names are stored, and
# encodings.
dissect <- function(x) {
  if (!is.atomic(x) && !is.list(x) || is.null(x)) return(x)
  attrs <- attributes(x)
  if (!is.null(attrs$row.names)) attrs$row.names <- .row_names_info(x, 0L)
  bare <- unclass(x)
  attributes(bare) <- NULL
  list(
    elements = if (is.list(bare)) lapply(bare, dissect) else bare,
    encodings = if (is.character(bare)) Encoding(bare),
    order = attribute_order(x),
    attributes = lapply(attrs, dissect)
  )
}

# `attributes()` puts names first wherever they are, but a serialized object has them in order.
attribute_order <- function(x) {
  tags <- names(attributes(x))
  if (length(tags) < 2L || !"names" %in% tags) return(tags)
  bytes <- serialize(x, NULL, ascii = TRUE, version = 2L)
  lines <- strsplit(rawToChar(bytes), "\n", fixed = TRUE)[[1L]]
  lines[lines %in% tags]
}

outcome <- function(f, args) {
  conditions <- list()
  record <- function(condition) {
    seen <- list(class(condition), conditionMessage(condition), deparse(conditionCall(condition)))
    conditions[[length(conditions) + 1L]] <<- seen
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  result <- tryCatch(
    withCallingHandlers(withVisible(do.call("f", args)), condition = record),
    error = function(e) "failed"
  )
  list(result = dissect(result), conditions = conditions)
}

shortcuts_taken <- function(fast) {
  .Call(C_jit_shortcuts, body_code(fast))
}

# Compares `f` with and without jit(), on the arguments that each call of `draw` gives. At least
# `share` of the calls must take a shortcut. `RBC_SHORTCUT_ROUNDS` multiplies the calls.
expect_shortcut <- function(f, draw, times = 60L, share = 0.2) {
  label <- deparse1(body(f))
  # Some shortcuts take only arguments that have been forced.
  body(f) <- call("{", as.call(lapply(c("list", names(formals(f))), as.name)), body(f))
  fast <- jit(f)
  plain <- compiler::cmpfun(f, options = list(suppressAll = TRUE))
  times <- times * as.integer(Sys.getenv("RBC_SHORTCUT_ROUNDS", "1"))
  taken <- 0L
  problem <- NULL
  for (k in seq_len(times)) {
    args <- draw()
    before <- list(shortcuts_taken(fast), serialize(args, NULL, version = 2L))
    seen <- outcome(fast, args)
    taken <- taken + (shortcuts_taken(fast) > before[[1L]])
    is_intact <- identical(serialize(args, NULL, version = 2L), before[[2L]])
    if (!is_intact || !identical(seen, outcome(plain, args), num.eq = FALSE)) {
      problem <- paste("differs from R for", deparse1(args))
      break
    }
  }
  if (is.null(problem) && taken < share * times) problem <- paste("took", taken, "shortcuts")
  testthat::expect(is.null(problem), paste(label, problem))
}

either <- function(...) {
  ...elt(sample.int(...length(), 1L))
}

rarely <- function(odd, usual, chance = 0.12) {
  if (stats::runif(1L) < chance) odd else usual
}

some <- function(pool, n) {
  pool[sample.int(length(pool), n, replace = TRUE)]
}

column_kinds <- c("double", "integer", "logical", "string", "factor", "ordered", "date", "time")

draw_strings <- function(n) {
  accent <- "\u00e9"
  some(rarely(c("a", "", "NA", NA, accent, iconv(accent, "UTF-8", "latin1")), letters[1:4]), n)
}

draw_column <- function(n, kind = some(column_kinds, 1L)) {
  numbers <- some(c(-1.5, -0, 2, 18000, 1e5, NA, NaN), n)
  column <- switch(kind,
    double = numbers,
    integer = rarely(seq_len(n), some(c(1:5, NA), n)),
    logical = some(c(TRUE, FALSE, NA), n),
    string = draw_strings(n),
    factor = rarely(
      factor(draw_strings(n), exclude = NULL),
      factor(draw_strings(n), either(letters[1:4], letters[4:2]))
    ),
    ordered = factor(draw_strings(n), letters[1:4], ordered = TRUE),
    date = .Date(rarely(some(1:9, n), numbers)),
    time = .POSIXct(numbers, either(NULL, "", "UTC", "UTC", "Asia/Tokyo"))
  )
  rarely(chance = 0.06, usual = column, odd = either(
    as.list(numbers), I(numbers), .difftime(numbers, "mins"), as.complex(numbers),
    stats::setNames(column, some(letters, n)), matrix(numbers, n, 2L), structure(column, note = 1)
  ))
}

draw_frame <- function(n = some(0:5, 1L), kinds = some(column_kinds, some(1:3, 1L))) {
  x <- lapply(unname(kinds), draw_column, n = n)
  names(x) <- rarely(some(c("a", "b", "", NA, "\u00e9"), length(x)), letters[seq_along(x)], 0.06)
  attrs <- list(
    class = rarely(c("other", "data.frame"), "data.frame", 0.04),
    row.names = either(
      .set_row_names(n), .set_row_names(n), seq_len(n), sample.int(n + 7L, n),
      sprintf("r%d", sample.int(n)),
      rarely(some(c(1L, 100000L), n), as.character(sample.int(n + 7L, n)))
    ),
    note = rarely("kept", NULL)
  )
  for (name in sample(names(attrs))) attr(x, name) <- attrs[[name]]
  x
}

draw_subscript <- function(extent, names = NULL) {
  among <- seq_len(max(extent, 1L))
  rarely(
    either(0, NA, NULL, extent + 1, extent + 2L, 1.5, -9, TRUE, "z", "", c(1, -1), c(x = 1L),
           factor(2), matrix(1L), some(c(TRUE, NA), extent), integer()),
    either(
      some(among, 1L), as.double(some(among, 1L)), some(among, 3L), sample(among), among,
      -some(among, 1L), some(c(TRUE, FALSE), extent), some(if (length(names)) names else 1, 1L)
    )
  )
}

# A data frame with subscripts for its rows and its columns.
draw_selection <- function() {
  x <- draw_frame()
  rows <- attr(x, "row.names")
  list(x = x, i = draw_subscript(length(rows), rows), j = draw_subscript(length(x), names(x)))
}

draw_numbers <- function(n = some(c(0L, 1L, 2L, 5L, 5L), 1L)) {
  usual <- either(some(c(-0, 0, 1.5, 2, -7, Inf), n), some(c(-2:3, .Machine$integer.max), n))
  rarely(draw_column(n), usual, 0.25)
}

draw_pattern <- function(depth = 2L) {
  atom <- function() {
    either(
      some(c("a", "b", "ab", " ", "1", "_", ",", "-"), 1L), some(c("a", "b", "."), 1L),
      some(c("\\d", "\\w", "\\s", "\\W", "\\S", "\\D", "\\.", "\\b", "\\-", "\\<"), 1L),
      paste0("[", either("", "^"), paste(collapse = "", some(c(
        "a", "a-c", "0-9", "A-Z", " ", ".", "-", ",", "_", "^", "\\d", "[:alpha:]", "[:punct:]",
        "[:space:]", "[:upper:]", "[:digit:]"
      ), either(1L, 2L, 3L))), "]"),
      if (depth > 0L) paste0("(", draw_pattern(depth - 1L), ")") else "b"
    )
  }
  repeats <- c("", "", "", "", "", "+", "+", "*", "?", "{2}", "{1,2}", "{2,}")
  branch <- function() {
    items <- replicate(either(1L, 2L, 3L), paste0(atom(), rarely("+?", some(repeats, 1L), 0.02)))
    paste(c(rarely("^", NULL), items, rarely("$", NULL)), collapse = "")
  }
  paste(replicate(either(1L, 1L, 2L), branch()), collapse = "|")
}

# There are enough lines for the pattern to be prepared at once.
draw_search <- function() {
  pieces <- c("a", "a", "b", "b", "ab", "B", "1", "22", strsplit(" \t_.,-^\\~", "")[[1L]])
  lines <- vapply(some(0:7, 128L), function(n) paste(some(pieces, n), collapse = ""), "")
  lines[1L] <- rarely(either(NA, "a\n", "\u00e9a"), lines[1L], 0.05)
  dialect <- some(c("posix", "posix", "posix", "perl", "fixed"), 1L)
  list(
    pattern = rarely("(", draw_pattern(), 0.01), x = lines, perl = dialect == "perl",
    fixed = dialect == "fixed", by = either("", "X", "<\\1>", "\\2-\\1", rarely("\\\\", "&"))
  )
}
