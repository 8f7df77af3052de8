#' Assembly and script chunks in knitr
#'
#' Once rbc is loaded, a knitr or R Markdown document can have chunks for two more engines.
#' `rbc_asm` takes either dialect of [asm()], and `rbc_script` takes code for [compile_script()].
#'
#' A chunk runs in the document's environment, so it shares variables with the R chunks. It shows
#' what it prints, then its result. The options `echo`, `eval`, `results`, `error`, `warning` and
#' `message` work as for R chunks, though `echo` and `eval` take only `TRUE` or `FALSE`. These are
#' added:
#'
#' | Option | Effect |
#' |---|---|
#' | `output.var = "name"` | Assigns the program, or the bytecode of R assembly, to `name`. |
#' | `listing = TRUE` | Prints its listing first. |
#' | `run = FALSE` | Builds it, but does not run it. |
#' | `engine.opts` | A list of arguments for [asm()] or [compile_script()], such as `link`. |
#'
#' A script chunk that runs again, known by its code or label, gives what it gave the first time:
#' the variables that it made are not its inputs, unless R code has changed them since.
#'
#' knitr's cache does not restore the variables that these chunks assign.
#'
#' @name knitr_engines
#' @aliases rbc_asm rbc_script
#' @examplesIf requireNamespace("knitr", quietly = TRUE)
#' document <- c(
#'   "```{rbc_asm}",
#'   "push 6; push 7; mul; dup; store answer",
#'   "```",
#'   "```{rbc_script, listing = TRUE}",
#'   "int answer;",
#'   "return answer / (1 + 1);",
#'   "```"
#' )
#' cat(knitr::knit(text = document, envir = new.env(), quiet = TRUE))
NULL

# Loading rbc does not load knitr, which is only suggested.
offer_knitr_engines <- function() {
  register <- function(...) {
    knitr::knit_engines$set(
      rbc_asm = function(options) knit_chunk(options, asm, "asm"),
      rbc_script = function(options) knit_chunk(options, compile_script, "c")
    )
  }
  setHook(packageEvent("knitr", "onLoad"), register)
  if (isNamespaceLoaded("knitr")) register()
}

knit_chunk <- function(options, build, language) {
  output <- if (!isFALSE(options$eval)) chunk_output(run_chunk(options, build), options)
  # What is left of hidden results is their conditions, which an R chunk shows.
  if (identical(options$results, "hide")) options$results <- "markup"
  # The engine's name picks the syntax highlighting.
  options$engine <- language
  knitr::engine_output(options, options$code, output)
}

run_chunk <- function(options, build) {
  envir <- knitr::knit_global()
  arguments <- c(list(as.character(options$code)), options$engine.opts)
  built <- do.call(build, arguments, envir = envir)
  carried <- if (typeof(built) == "bytecode") carried_program(built)
  if (!is.null(carried)) built <- carried
  if (!is.null(options[["output.var"]])) assign(options[["output.var"]], built, envir)
  if (isTRUE(options[["listing"]])) print(if (typeof(built) == "bytecode") dis(built) else built)
  if (!isFALSE(options[["run"]])) {
    run <- if (options$engine == "rbc_script") run_afresh else function(code, ...) code
    result <- run(withVisible(run_program(built, envir)), options, envir)
    if (result$visible) print(result$value)
  }
}

# Evaluates `code` without the variables that this chunk made when it last ran, unless R has changed
# them. `.rbc_chunks` has the maker of each, and the value that a script last left in it.
run_afresh <- function(code, options, envir) {
  made <- Filter(function(it) identical(envir[[it$name]], it$value), as.list(envir$.rbc_chunks))
  text <- paste(options$code, collapse = "\n")
  # A label that knitr made up may belong to another document's chunk.
  is_unnamed <- startsWith(options$label, knitr::opts_knit$get("unnamed.chunk.label"))
  label <- if (is_unnamed) NA else options$label
  is_own <- function(it) it$text == text || isTRUE(it$label == label)
  rm(list = vapply(Filter(is_own, made), `[[`, "", "name"), envir = envir)
  before <- ls(envir)
  on.exit({
    new <- lapply(setdiff(ls(envir), before), \(name) list(name = name, text = text, label = label))
    with_value <- function(it) replace(it, "value", list(envir[[it$name]]))
    envir$.rbc_chunks <- lapply(c(Filter(Negate(is_own), made), new), with_value)
  })
  code
}

# The lines that `code` prints, with its conditions among them in the order that they came.
chunk_output <- function(code, options) {
  conditions <- character()
  show <- function(prefix, condition) {
    text <- paste0(prefix, sub("\n$", "", conditionMessage(condition)))
    conditions <<- c(conditions, text)
    writeLines(text)
  }
  run <- function() {
    withCallingHandlers(
      code,
      warning = function(condition) {
        if (!isFALSE(options$warning)) show("Warning: ", condition)
        tryInvokeRestart("muffleWarning")
      },
      message = function(condition) {
        if (!isFALSE(options$message)) show("", condition)
        tryInvokeRestart("muffleMessage")
      }
    )
  }
  printed <- utils::capture.output(invisible(
    if (isTRUE(options$error)) tryCatch(run(), error = function(e) show("Error: ", e)) else run()
  ))
  if (identical(options$results, "hide")) conditions else printed
}
