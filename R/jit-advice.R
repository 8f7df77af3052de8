# What a profile says about a costly place.

# `callee` is the function of R's or a package's that was running there, and `obstacle` is why the
# code around it is not all machine code.
advise <- function(activity, code, callee, obstacle) {
  if (activity == "compiling") {
    return("This is compiling, which later calls do not repeat.")
  }
  if (activity == "native") {
    return("")
  }
  if (grepl(parallel_functions, code)) {
    return("This waits for workers: call jit_profile() in the code that they run.")
  }
  if (activity == "r" && startsWith(code, "the whole")) {
    return("Machine code has R run a part of this function: jit_report() says which.")
  }
  known <- Filter(function(pattern) grepl(pattern, paste(callee, code)), names(remedies))
  cause <- cause_of_time(activity, code, callee, obstacle)
  remedy <- if (length(known) > 0L) remedies[[known[[1L]]]] else usual_remedy(activity, callee)
  paste(c(cause, remedy), collapse = " ")
}

cause_of_time <- function(activity, code, callee, obstacle) {
  class <- sub("^.*?[.](data[.]frame|factor|Date|POSIX[cl]?t|difftime|ts|table)$", "\\1", callee)
  if (class != callee) {
    sprintf("For an object of class %s, %s calls the method `%s`.", class, code, callee)
  } else if (activity == "gc") {
    "Objects made here keep the garbage collector busy."
  } else if (nzchar(callee)) {
    sprintf("The time is inside %s().", callee)
  } else if (activity == "c") {
    sprintf("The time is in the C code of %s, which rbc cannot speed up.", code)
  } else if (nzchar(obstacle)) {
    sprintf("This is not all machine code: %s.", obstacle)
  } else if (activity == "r") {
    sprintf("R itself runs %s.", code)
  } else {
    "rbc's VM runs this, as it has not been compiled to machine code."
  }
}

usual_remedy <- function(activity, callee) {
  if (activity == "gc") {
    "Change objects in place, and give them their full length at the start."
  } else if (activity != "vm" || nzchar(callee)) {
    "Call it less often, or once on whole vectors."
  }
}

# By a pattern for the callee and the code.
remedies <- c(
  "\\b[rc]bind\\b" = "It copies everything: collect the pieces in a list, and bind them once.",
  "\\b(c|append)\\(" = "If this adds to a vector, assign past its end, which does not copy it.",
  "(^| )(data[.]frame|tibble)\\(" = "Fill in columns, and make one data frame at the end.",
  "^\\[(<-)?[.]data[.]frame" = "One element of a column, as in `x$name[i]`, is quicker than a row.",
  "\\b(parse|str2lang)\\(" = "Parse the text once, outside the loop.",
  "\\b(as[.]Date|as[.]POSIX[cl]t|strptime)\\b" = "Convert all the values at once, beforehand.",
  "\\b(cat|print|message|writeLines)\\(" = "Collect the output, and write it once."
)
