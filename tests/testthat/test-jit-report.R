test_that("the report lists loops and functions, with types and reasons", {
  source <- "
    helper <- function(v) v / 2
    function(x) {
      total <- 0
      for (value in x) {
        if (value < 0) cat('negative\\n')
        total <- total + helper(value)
      }
      while (total > 1e9) total <- 0
      total
    }"
  halve <- eval(parse(text = source, keep.source = TRUE), new.env(parent = globalenv()))
  fast <- jit(halve)
  expect_output(fast(c(1:100, -1)), "negative")
  report <- jit_report(fast)
  expect_named(report, c("fun", "line", "code", "native", "types", "exits", "reason", "threads"))
  loop <- report[report$code == "for (value in x)", ]
  expect_identical(
    as.list(loop[c("fun", "line", "native", "exits", "reason")]),
    list(
      fun = "halve", line = 5L, native = TRUE, exits = 1,
      reason = "cat() on line 6 has no machine code"
    )
  )
  expect_match(loop$types, "total: double")
  expect_true(report$native[report$fun == "helper"])
  expect_false(report$native[startsWith(report$code, "while")])
  expect_snapshot(report)
})

test_that("a loop that would gain nothing is left to the VM", {
  fast <- jit(function(n) for (i in seq_len(n)) Sys.getenv("HOME"))
  fast(100)
  report <- jit_report(fast)
  expect_match(report$reason[2L], "^Sys.getenv.*has no machine code")
  expect_false(any(report$native))
})

test_that("a reason names the variable and its class", {
  fast <- jit(function(rows) for (i in 1:5000) rows <- rows + 1)
  fast(data.frame(x = 1))
  expect_match(jit_report(fast)$reason, "`rows \\+ 1`.*`rows` is of class data.frame", all = FALSE)
})

test_that("only a function from jit() has a report", {
  expect_error(jit_report(function() 1), class = "rbc_type_error")
  expect_error(jit_report(1), class = "rbc_type_error")
})

test_that("every function in the table is R's, and is on the help page", {
  table <- .Call(C_jit_catalogue)
  expect_identical(anyDuplicated(table$name), 0L)
  own <- grep("[a-z]::", table$name, value = TRUE, invert = TRUE)
  expect_true(all(vapply(own, exists, NA, envir = asNamespace("stats"), mode = "function")))
  page <- test_path("..", "..", "man", "jit.Rd")
  skip_if_not(file.exists(page), "the sources are not at hand")
  text <- paste(unlist(tools::parse_Rd(page)), collapse = "")
  listed <- function(name) grepl(paste0(" ", name, "[,.]"), text)
  names <- .Call(C_jit_catalogue)$name
  # If this fails, run `make document`.
  expect_identical(Filter(Negate(listed), names[names == make.names(names)]), character())
})

test_that("a report fits the console", {
  local_reproducible_output(width = 50L)
  simulate_epidemic <- function(population, contact_rate, recovery_rate, number_of_days) NULL
  fast <- jit(simulate_epidemic)
  fast()
  expect_lte(max(nchar(capture.output(jit_report(fast)))), 50L)
})

test_that("a loop stays native when its function is called again and again", {
  adds_columns <- function(days) {
    days$stock <- 0
    for (i in 2:nrow(days)) days[i, "stock"] <- days$stock[i - 1] + days$sold[i]
    days
  }
  hides_find <- function(n) {
    find <- function(x) x %/% 2
    twice <- function(x) find(find(x))
    total <- 0
    for (i in seq_len(n)) total <- total + twice(i)
    total
  }
  matches_function <- function(n, name) {
    transform <- match.fun(name)
    total <- 0
    for (i in seq_len(n)) {
      for (j in 1:20) total <- total + i %% j + (i - j)^2 / (i + j) + min(i, j) * abs(i - j)
      total <- transform(total)
    }
    total
  }
  expect_stays <- function(f, args) {
    expect_wholly_native(f, args, times = 60L, prepare = jit_strictly)
  }
  expect_stays(adds_columns, list(data.frame(sold = 1:50 / 2)))
  expect_stays(hides_find, list(50L))
  expect_stays(matches_function, list(50L, "sqrt"))
})

test_that("the report tells a change of attributes from a change of type", {
  report <- expect_like_r(function() {
    shapes <- rep(list(diag(2), provideDimnames(diag(2))), c(49L, 1L))
    total <- 0
    for (i in seq_along(shapes)) total <- total + shapes[[i]][1, 1]
    total
  })
  expect_match(report$reason[2L], "^the attributes of `shapes\\[\\[i]]`.* changed$")
})

test_that("the report names the variable that changed, and not the loop's first", {
  fast <- jit(function(values) {
    i <- 0
    for (x in values) i <- i + x
    i
  })
  expect_identical(fast(rep(list(1L, 0.5), c(2000L, 2L))), 2001)
  report <- jit_report(fast)
  expect_no_match(report$reason, "`i`")
  expect_match(report$reason, "`x` changed from integer", all = FALSE)
})

test_that("the function that replicate() makes at each call is known as one", {
  report <- expect_like_r(function() {
    for (i in 1:30) out <- replicate(50, for (j in 1:50) Sys.getpid())
    for (i in 1:30) out <- c(out, i)
    out
  })
  expect_identical(sum(report$code == "function(...)"), 1L)
})

test_that("odd values now and then do not leave an instruction to R for good", {
  total_log <- function(x) {
    total <- 0
    for (value in x) total <- total + max(log(value), 0, na.rm = TRUE)
    total
  }
  for (odd in list(1:40, seq(500, 2e5, by = 1000))) {
    report <- expect_like_r(total_log, list(replace(1:2e5 / 7, odd, -1)))
    expect_true(report$native[2L])
    expect_no_match(report$reason, "no machine code|often meets|repay|too short")
  }
  report <- expect_like_r(total_log, list(rep(c(2, -1), 1000)))
  expect_lt(report$exits[2L], 200)
})

test_that("a number or a vector of one is assigned natively", {
  gaps <- function(said, count) {
    for (turn in 3:length(said)) {
      before <- which(said[seq_len(turn - 1L)] == said[turn - 1L])
      said[turn] <- if (length(before) == 1L) 0 else diff(tail(before, count))
    }
    said
  }
  said <- c(3, 1, numeric(600L))
  report <- expect_like_r(gaps, list(said, 2L), prepare = jit_trial)
  expect_no_match(report$reason, leaves_machine_code)
  expect_like_r(gaps, list(said, 2L), list(said, 3L), list(said, 1L), prepare = jit_trial)
})

test_that("a report says where to look after parallel work", {
  skip_on_os("windows")
  fast <- jit(function() parallel::mclapply(1:2, identity, mc.cores = 1L))
  fast()
  expect_output(print(jit_report(fast)), "parallel worker")
})

test_that("strict mode sees a loop that shows only as calls of a function", {
  fast <- jit(function(n) Reduce(function(a, b) Sys.getenv("HOME"), seq_len(n)), strict = TRUE)
  expect_identical(fast(50), Sys.getenv("HOME"))
  expect_error(fast(5000), "Sys.getenv", class = "rbc_runtime_error")
})

test_that("strict mode refuses a native loop that leaves its work to R", {
  solving <- function(n, every) {
    total <- 0
    for (i in seq_len(n)) {
      for (j in 1:3) total <- total + i * j / (i + j) + sqrt(i) + abs(i - j)
      if (i %% every == 0) total <- total + nchar(toupper(format(i)))
    }
    total
  }
  leaning <- jit(solving, strict = TRUE)
  expect_error(leaning(5000, 1), "too little of its work.*format", class = "rbc_runtime_error")
  fast <- jit(solving, strict = TRUE)
  expect_identical(fast(1e5, 50), solving(1e5, 50))
  expect_true(ran_natively(fast))
})

test_that("strict mode takes a mapped function for the body of a loop", {
  fast <- jit(function(n) replicate(n, Sys.getenv("HOME")), strict = TRUE)
  expect_length(fast(50), 50L)
  expect_error(fast(200), "Sys.getenv", class = "rbc_runtime_error")
})

test_that("strict mode judges a mapping call as it ends, and counts only passes", {
  tidy <- function(words) vapply(words, function(word) gsub("[a-c]+", "", tolower(word)), "")
  words <- strrep(rep(c("Abe", "Cad"), 2000L), 100L)
  expect_error(jit(tidy, strict = TRUE)(words), "gsub", class = "rbc_runtime_error")
})

test_that("a small function that has gone back to R is not called native", {
  f <- function(x, n) {
    for (i in seq_len(n)) x <- x + i
    x
  }
  fast <- jit(f)
  for (k in 1:20000) fast(1, 3L)
  skip_if(sum(jit_counts(fast)$runs) > 10000, "this machine is too slow for a call to be quick")
  expect_match(jit_report(fast)$reason, "R runs its quick calls")
  expect_no_match(capture.output(jit_report(fast)), "^native")
  expect_identical(fast(1, 1000000L), f(1, 1000000L))
  expect_output(print(jit_report(fast)), "mixed +f")
})

test_that("the report names an active binding that keeps a loop from machine code", {
  held <- 0
  makeActiveBinding("total", function(value) if (missing(value)) held else held <<- value,
    env = environment()
  )
  fast <- jit(function(n) for (i in seq_len(n)) total <<- i)
  fast(20000L)
  expect_identical(held, 20000L)
  expect_match(jit_report(fast)$reason, "`total`, which is an active binding", all = FALSE)
})

test_that("the report says when rbc is turned off", {
  fast <- jit(function(n) for (i in seq_len(n)) NULL)
  old <- options(rbc.jit = FALSE)
  on.exit(options(old))
  fast(100L)
  expect_output(print(jit_report(fast)), "`rbc.jit` is FALSE")
})
