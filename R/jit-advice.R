# What a profile says about a costly place.

# The place is a sample from `read_samples()`, with the `others` that are costly on its line.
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
  others <- if (length(place$others) > 0L) sprintf(about_others, toString(place$others))
  paste(c(cause_of_time(place), about_operand(place), remedy, others), collapse = " ")
}

about_inlining <- "This includes %s, compiled into it. `inline = FALSE` times them apart."
about_others <- "Much of the line's time also goes to %s."

cause_of_time <- function(place) {
  if (nzchar(place$class)) {
    object <- if (nzchar(place$operand_class)) {
      sprintf("As `%s` is of class %s", place$operand, place$operand_class)
    } else {
      paste("For an object of class", place$class)
    }
    sprintf("%s, %s calls the method `%s`.", object, place$code, place$callee)
  } else if (place$activity == "gc") {
    "Objects made here keep the garbage collector busy."
  } else if (nzchar(place$callee)) {
    sprintf("The time is inside %s.", callee_in_words(place))
  } else if (place$calls_users) {
    sprintf("The time goes on calling %s, which is not compiled into this code.", place$code)
  } else if (place$activity == "c") {
    sprintf("The time is in C code that %s calls, which rbc cannot speed up.", place$code)
  } else if (place$activity == "r") {
    sprintf("R's interpreter runs %s.", sub("its own code", "this", place$code, fixed = TRUE))
  } else {
    why_not_native(place)
  }
}

why_not_native <- function(place) {
  if (nzchar(place$operand_class)) {
    sprintf("rbc's VM runs this, as `%s` is of class %s.", place$operand, place$operand_class)
  } else if (!nzchar(place$obstacle)) {
    "rbc's VM ran this while it had taken too little time to repay compiling."
  } else if (startsWith(place$obstacle, "it is too short")) {
    "This is too short to become machine code by itself: jit_report() says why its caller has not."
  } else {
    sprintf("This is not all machine code: %s.", place$obstacle)
  }
}

# The variable that stands out, unless the cause has named it.
about_operand <- function(place) {
  is_named <- nzchar(place$class) || grepl("is of class", cause_of_time(place), fixed = TRUE)
  if (place$operand_length > 0) {
    count <- format(place$operand_length, big.mark = ",", scientific = FALSE)
    sprintf("`%s` has about %s elements.", place$operand, count)
  } else if (nzchar(place$operand_class) && !is_named) {
    sprintf("`%s` is of class %s.", place$operand, place$operand_class)
  }
}

is_assignment <- function(place) {
  startsWith(place$code, "the assignment")
}

callee_in_words <- function(place) {
  if (endsWith(place$code, paste0(place$callee, "()"))) {
    return(place$code)
  }
  sprintf(if (make.names(place$callee) == place$callee) "%s()" else "`%s`", place$callee)
}

usual_remedy <- function(place) {
  is_call <- nzchar(place$callee) || endsWith(place$code, "()")
  if (place$activity == "gc") {
    "Change objects in place, and give them their full length at the start."
  } else if (is_assignment(place)) {
    "Keep no other copy of it, or gather the values and assign them at once."
  } else if (place$calls_users) {
    "Make fewer calls, each of which does more."
  } else if (is_call) {
    "If it is called many times, call it less often, or once on whole vectors."
  } else if (place$operand_length > 0) {
    "In a loop, work on only the elements that the pass needs."
  } else if (nzchar(place$operand_class)) {
    "Do this once for all the values, outside the loop."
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
  "\\b(try|tryCatch|suppress\\w+)\\(" = "Signalling is slow: test for a common bad case instead.",
  "\\b(within|subset)\\(" = "It makes a data frame each time: work on row numbers instead.",
  "\\b(optim|optimi[sz]e|nlm|nlminb|uniroot|integrate)\\(" =
    "It calls your function many times: loosen its tolerance, or narrow what it searches.",
  "\\b([lsvm]apply|Map|Reduce|Filter|do[.]call)\\(" =
    "Its cost is in making the calls: a `for` loop or a vectorised function has fewer.",
  "\\b(new|structure)\\(" = "Make fewer objects: keep their fields in vectors, or reuse them.",
  "\\b(split|merge|aggregate)[.]data[.]frame" = "Work on row numbers, and index the columns.",
  "%in%|\\bmatch\\(" = "Look up all the values in one call, or keep the set in an environment.",
  "\\bsetTxtProgressBar\\(" = "Update the bar less often.",
  "%>%" = "In a hot loop, `|>` costs nothing.",
  "%do%" = "A `for` loop or lapply() can become machine code."
)
