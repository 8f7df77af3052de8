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
  expect_match(
    advise("vm", "the assignment to part of `days`", "[<-.data.frame", ""),
    "class data.frame, the assignment to part of `days`.*`x\\$name\\[i\\]`"
  )
  expect_match(advise("c", "rbind()", "rbind", ""), "bind them once")
  expect_match(advise("c", "parallel::mclapply()", "mclapply", ""), "workers")
  expect_identical(advise("native", "the `for` loop", "", ""), "")
})

test_that("a profile ends with its code, however that ends", {
  expect_error(jit_profile(stop("out")), "out")
  expect_error(jit_profile(jit_profile(1)), class = "rbc_runtime_error")
  expect_error(jit_profile(), class = "rbc_type_error")
  profile <- jit_profile(x <- 1)
  expect_identical(x, 1)
  expect_output(print(profile[0L, ]), "before the first sample")
})
