test_that("patterns match, replace and split as in R", {
  set.seed(1)
  uses <- alist(
    grepl(pattern, x, perl = perl, fixed = fixed),
    gsub(pattern, by, x, perl = perl, fixed = fixed),
    sub(pattern, by, x, perl = perl, fixed = fixed),
    strsplit(x, pattern, perl = perl),
    grep(pattern, x, perl = perl, fixed = fixed, value = nzchar(by)),
    regexpr(pattern, x, perl = perl, fixed = fixed),
    gregexpr(pattern, x, perl = perl, fixed = fixed)[1:12]
  )
  for (use in uses) {
    f <- eval(bquote(function(pattern, x, perl, fixed, by) .(use)))
    expect_shortcut(f, draw_search, 150L, share = 0.1)
  }
})

test_that("matches are extracted as in R", {
  set.seed(2)
  draw <- function() {
    search <- draw_search()
    x <- search$x[seq_len(either(1L, 5L))]
    find <- either(regexpr, gregexpr, regexec)
    found <- try(suppressWarnings(find(search$pattern, x, perl = search$perl)), silent = TRUE)
    list(rarely(substr(x, 1L, 2L), x), found)
  }
  expect_shortcut(function(x, m) regmatches(x, m), draw, 100L)
})

test_that("a pattern is prepared once it has been used often", {
  f <- function(x) grepl("^[a-c]+ often$", tolower(x))
  expect_shortcut(f, function() list(either("ABC often", "d often")), 40L, share = 0.5)
})

test_that("white space is trimmed, and a name is deparsed, as in R", {
  set.seed(1L)
  text <- function() list(paste(some(c(" ", "a", "\t", "b", rarely("\n", "c")), 5L), collapse = ""))
  expect_shortcut(function(x) sub("[ \t\r\n]+$", "", x, perl = TRUE), text, 200L)
  expect_shortcut(function(x) gsub("[^\r\n ]\n?", "", x), text, 200L)
  expect_shortcut(function(x) trimws(x), text)
  name <- function() list(list(as.name(either("x", "a.b_1", "1a", "if", "a b", "...", "TRUE"))))
  expect_shortcut(function(x) deparse1(x[[1L]]), name)
  code <- function() {
    list(list(either(quote(`a b` + f(k = 1L, NA)), body(stats::sd), call("f", c(a = 1), cars))))
  }
  expect_shortcut(function(x) list(deparse(x[[1L]]), deparse(x[[1L]], 20L, nlines = 1L)), code, 9L)
})

test_that("cat() writes what R's does, and to the same place", {
  written <- function(f, ...) {
    path <- tempfile()
    on.exit(unlink(path))
    connection <- file(path, "w")
    output <- utils::capture.output(shown <- withVisible(f(connection, ...)))
    close(connection)
    list(output, shown, readLines(path, warn = FALSE))
  }
  calls <- alist(
    cat(x), cat(x, y, "\n"), cat(NULL, x, character(), y, sep = "\n"),
    cat(identity(x), y, sep = ""), cat(x, y, file = to),
    cat(x, y, fill = 9L), cat(x, y, sep = c("-", "+")),
    c(cat(x, sink(to), y), cat(y), sink())
  )
  parts <- list(
    "", "a", NA, 100000L, c(1.5, 1e5, -2), pi, 1234.5678, "\u00e9", factor("k"), TRUE,
    strrep("long ", 2000L), quote(s), NULL
  )
  for (code in calls) {
    f <- eval(bquote(function(to, x, y) .(code)), globalenv())
    fast <- in_vm(f)
    for (digits in c(7L, 2L)) {
      old <- options(digits = digits)
      ours <- Map(written, list(fast), parts, rev(parts))
      expect_identical(ours, Map(written, list(f), parts, rev(parts)), info = deparse1(code))
      options(old)
    }
  }
  expect_shortcut(function(x) cat(x, sep = ""), function() list(x = either("", NULL, character())))
})
