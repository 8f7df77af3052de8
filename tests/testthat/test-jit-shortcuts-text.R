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
    strrep("long ", 2000L), quote(s), NULL, as.raw(c(0, 10, 171, 255))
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

test_that("groups are located as in R", {
  set.seed(8L)
  f <- function(pattern, x, perl, fixed, by) regexec(paste0("(a|b)(", pattern, ")"), x)
  expect_shortcut(f, draw_search)
  in_a_row <- function() {
    items <- paste0(some(c(".", "a", "b", "[ab]", "\\w"), 4L), some(c("*", "*", "+", "?", ""), 4L))
    pattern <- do.call(sprintf, c(either("%s(%s)a%s(%s)", "^(%s%s)b%s(%s)$"), as.list(items)))
    list(pattern = pattern, x = some(draw_search()$x, 1L))
  }
  often <- function(pattern, x) {
    for (k in 1:20) found <- list(regexec(pattern, x), sub(pattern, "\\2-\\1", x))
    found
  }
  expect_shortcut(often, in_a_row, 100L)
})

test_that("case is ignored as in R", {
  set.seed(10L)
  f <- function(pattern, x, perl, fixed, by) grepl(pattern, x, TRUE, perl, fixed)
  expect_shortcut(f, draw_search, share = 0.05)
  f <- function(pattern, x, perl, fixed, by) regexpr(chartr("b", "B", pattern), x, TRUE, perl)
  expect_shortcut(f, draw_search, 300L, share = 0.05)
})

test_that("a long text is searched at once, and by bytes as in R", {
  set.seed(11L)
  draw <- function() {
    bases <- function(count) paste(sample(c("a", "c", "g", "T"), count, TRUE), collapse = "")
    pattern <- sprintf("%s[%s]|%s", bases(3L), bases(2L), bases(5L))
    list(pattern = pattern, x = bases(70000L), flags = runif(3L) < 0.5)
  }
  uses <- alist(
    gregexpr(pattern, x, flags[[1L]], flags[[2L]], useBytes = flags[[3L]]),
    gsub(pattern, "(a|c)", x, perl = flags[[2L]], useBytes = flags[[3L]]),
    strsplit(x, pattern, perl = flags[[2L]], useBytes = flags[[3L]]),
    paste(rev(strsplit(x, "")[[1L]]), collapse = if (grepl(pattern, x, useBytes = TRUE)) "")
  )
  for (use in uses) {
    expect_shortcut(eval(bquote(function(pattern, x, flags) .(use))), draw, 8L, share = 0.9)
  }
})

test_that("numbers are formatted as in R", {
  set.seed(9L)
  draw <- function() {
    pool <- either(c(-1234567L, 5L, 1000L), c(0, -0.001, 2.5, 1234.5678, -123456, 1e6, 1e-7, 1e15))
    list(
      x = rarely(draw_numbers(), some(pool, either(1L, 3L))), digits = either(NULL, 0, 2, 9L),
      width = either(NULL, NULL, 0L, 3, 12L), mark = either("", ",", rarely(".", " ")),
      flag = either(TRUE, FALSE), how = either("d", "f", "f", rarely("e", NULL))
    )
  }
  uses <- alist(
    format(x, digits = digits, width = width, big.mark = mark, trim = flag),
    format(x, nsmall = 2L, big.mark = mark, scientific = flag),
    formatC(x, digits = digits, width = width, format = how, big.mark = mark),
    formatC(x, width = width, flag = "0"), formatC(x, width = width, flag = "-"),
    formatC(x, digits = digits, width = width, format = "f", flag = "0+", big.mark = mark)
  )
  for (use in uses) {
    f <- eval(bquote(function(x, digits, width, mark, flag, how) .(use)))
    expect_shortcut(f, draw, 100L, share = 0.1)
  }
})

test_that("text is parsed as R parses it, each time", {
  set.seed(9L)
  old <- options(keep.source = FALSE)
  on.exit(options(old))
  usual <- c("a + 1", "f(x = c(1, 2))[3]; 4", "function(x) x", "'s'", "")
  odd <- list("1.5L", "a +", NA, c("a", "b"), "\u00e9", 3)
  draw <- function() list(rarely(some(odd, 1L)[[1L]], some(usual, 1L), 0.3))
  expect_shortcut(function(x) parse(text = x), draw)
  expect_shortcut(function(x) {
    code <- parse(text = x)
    code[[1L]][[1L]] <- 0
    code
  }, draw)
})

test_that("a bracket may be the first member of a class", {
  set.seed(10L)
  patterns <- c("[^]]+", "[]a]+", "([]])(.)", "[]-a]", "[]", "[^]", "[a]]", "[]][]b]")
  draw <- function() {
    list(some(patterns, 1L), some(c("a]]b", "x", "]-^", "[a]"), 20L), either(TRUE, FALSE))
  }
  expect_shortcut(function(pattern, x, perl) gsub(pattern, "<>", x, perl = perl), draw, 150L)
})
