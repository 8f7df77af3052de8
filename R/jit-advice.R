# What a profile says about a costly place.

# The place is a sample from `read_samples()`.
advise <- function(place) {
  if (place$activity == "compiling") {
    return("This is compiling, which later calls do not repeat.")
  }
  if (place$activity == "native") {
    return(if (nzchar(place$inlined)) sprintf(about_inlining, place$inlined) else "")
  }
  if (grepl(parallel_functions, place$code)) {
    return("This waits for workers: call jit_profile() in the code that they run.")
  }
  matches <- function(pattern) grepl(pattern, paste(place$callee, place$code))
  known <- Find(matches, names(remedies))
  remedy <- if (is.null(known)) usual_remedy(place) else remedies[[known]]
  paste(c(cause_of_time(place), remedy), collapse = " ")
}

about_inlining <- "This includes %s, compiled into it. `inline = FALSE` times them apart."

cause_of_time <- function(place) {
  if (nzchar(place$class)) {
    about_method <- "For an object of class %s, %s calls the method `%s`."
    sprintf(about_method, place$class, place$code, place$callee)
  } else if (place$activity == "gc") {
    "Objects made here keep the garbage collector busy."
  } else if (nzchar(place$callee)) {
    form <- if (make.names(place$callee) == place$callee) "%s()" else "`%s`"
    paste0("The time is inside ", sprintf(form, place$callee), ".")
  } else if (place$activity == "c") {
    sprintf("The time is in the C code of %s, which rbc cannot speed up.", place$code)
  } else if (place$obstacle == "native code would gain nothing") {
    "This is too short to become machine code by itself: jit_report() says why its caller has not."
  } else if (nzchar(place$obstacle)) {
    sprintf("This is not all machine code: %s.", place$obstacle)
  } else if (place$activity == "r") {
    sprintf("R itself runs %s.", place$code)
  } else {
    "rbc's VM runs this, as it has not been compiled to machine code."
  }
}

usual_remedy <- function(place) {
  if (place$activity == "gc") {
    "Change objects in place, and give them their full length at the start."
  } else if (place$activity != "vm" || nzchar(place$callee)) {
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
  "\\b(cat|print|message|writeLines)\\(" = "Collect the output, and write it once.",
  "\\b(try|tryCatch|suppress\\w+)\\(" = "Put it around the loop, or test for the bad case instead.",
  "\\b(with|within|subset)\\(" = "Take the columns or fields out once, and index them directly.",
  "%>%" = "In a hot loop, `|>` costs nothing.",
  "%do%" = "A `for` loop or lapply() can become machine code.",
  "\\b(UseMethod|standardGeneric)\\(" = "If the class stays the same, call its method directly."
)
