with_source <- function(text) {
  eval(parse(text = text, keep.source = TRUE), new.env(parent = globalenv()))
}

test_that("a profile puts time down to lines, methods and what was running", {
  work <- with_source("
    rest <- function(x) UseMethod('rest')
    rest.nap <- function(x) {
      Sys.sleep(0.05)
    }
    function() {
      total <- 0
      for (i in 1:2e7) total <- total + i %% 3
      rest(structure(1, class = 'nap'))
    }")
  profile <- jit_profile(work())
  expect_false(is.unsorted(-profile$seconds))
  expect_equal(profile$seconds, unname(rowSums(profile[names(activities)])))
  expect_gt(sum(profile$native[profile$line %in% 8L]), 0)
  nap <- profile[profile$fun == "rest.nap", ][1L, ]
  expect_identical(list(nap$line, nap$code, nap$native), list(4L, "Sys.sleep()", 0))
  expect_output(print(profile), "rest.nap:4  Sys.sleep()", fixed = TRUE)

  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  boxes <- plot(profile)
  expect_equal(sum(boxes$share[boxes$activity != "caller"]), 1)
  expect_identical(boxes$depth[boxes$name == "rest.nap"], boxes$depth[boxes$name == "rest"] + 1L)
})

test_that("advice names the variable, the class and a remedy", {
  advice <- function(activity, code, callee = "", class = "", operand_class = "", length = 0) {
    advise(c(
      as.list(environment()),
      obstacle = "", inlined = "", operand = "days", operand_length = length, calls_users = FALSE
    ))
  }
  expect_match(
    advice("vm", "the assignment to `days[i, ]`", "[<-.data.frame", "data.frame", "data.frame"),
    "`days` is of class data.frame, the assignment.*`x\\$name\\[i\\]`"
  )
  expect_match(advice("vm", "`days + 1`", operand_class = "Date"), "`days` is of class Date")
  expect_match(advice("c", "`days > 1`", length = 2e4), "`days` has about 20,000 elements")
  expect_match(advice("c", "rbind()", "rbind"), "bind them once")
  expect_match(advice("c", "parallel::mclapply()", "mclapply"), "workers")
  expect_match(advice("vm", "Person$new()", "new"), "inside Person$new(). Make fewer", fixed = TRUE)
  expect_no_match(advice("r", "its own code"), "own code|Call it")
  expect_identical(advice("native", "the `for` loop"), "")
})

test_that("a profile finds the variable that has a class", {
  counting <- with_source("function(rows) {
    for (i in 1:2e5) rows <- rows + 1
  }")
  profile <- jit_profile(counting(data.frame(x = 1)))
  expect_match(profile$advice[profile$line %in% 2L], "`rows` is of class data.frame", fixed = TRUE)
})

test_that("a profile names the class that a method was called for", {
  dozing <- with_source("
    format.nap <- function(x, ...) Sys.sleep(0.05)
    environment(format.nap) <- asNamespace('stats')
    function() format(structure(1, class = 'nap'))")
  expect_match(jit_profile(dozing())$advice, "class nap.*`format.nap`", all = FALSE)
})

test_that("code that with() evaluates belongs to the function that has it", {
  dozing <- with_source("function() {
    for (i in 1:100) with(list(pause = 0.001), Sys.sleep(pause))
  }")
  nap <- jit_profile(dozing())
  expect_true(2L %in% nap$line[nap$fun == "dozing"])
  expect_false("Sys.sleep()" %in% nap$code[nap$fun != "dozing"])
})

calling_source <- "
  costly <- function(k) {
    total <- 0
    for (j in 1:20000) total <- total + sqrt(j + k)
    total
  }
  function(n) {
    total <- 0
    for (i in seq_len(n)) total <- total + costly(i)
    total
  }"

test_that("a profile names the functions that were compiled in, or times them apart", {
  outer <- jit_trial(with_source(calling_source))
  expect_match(jit_profile(outer(3000))$advice, "includes costly()", fixed = TRUE, all = FALSE)
  apart <- jit_profile(outer(3000), inline = FALSE)
  expect_gt(sum(apart$native[apart$fun == "costly"]), 0)
  expect_error(jit_profile(1, inline = NA), class = "rbc_type_error")
})

test_that("Rprof() sees native callees, whether it starts outside rbc or inside", {
  skip_if_not(capabilities("Rprof"))
  outer <- jit_trial(with_source(calling_source))
  expected <- outer(3000)
  file <- tempfile()
  on.exit(unlink(file))
  profiled <- function() {
    utils::Rprof(file, interval = 0.01)
    on.exit(utils::Rprof(NULL))
    outer(3000)
  }
  for (run in list(profiled, jit(profiled))) {
    expect_identical(run(), expected)
    expect_match(readLines(file), '^"costly" "outer" ', all = FALSE)
  }
  expect_true(ran_natively(outer))
})

test_that("a profile ends with its code, however that ends", {
  expect_error(jit_profile(stop("out")), "out")
  expect_error(jit_profile(jit_profile(1)), class = "rbc_runtime_error")
  expect_error(jit_profile(), class = "rbc_type_error")
  profile <- jit_profile(x <- 1)
  expect_identical(x, 1)
  expect_output(print(profile[0L, ]), "before the first sample")
})
