# The help page's list of functions, from the table that native code is made from. roxygen2 calls
# this on the sources, so the table is asked of the installed package.
native_function_section <- function() {
  table <- .Call(asNamespace("rbc")$C_jit_catalogue)
  names <- paste0("`", table$name, "`")
  is_native <- table$group != "Computed by R"
  groups <- split(names[is_native], factor(table$group, unique(table$group[is_native]))[is_native])
  c(
    "@section Functions that run natively:",
    paste0("* ", names(groups), ": ", vapply(groups, toString, ""), "."),
    "@section Functions that machine code has R compute:",
    paste0("These cost about what they do in R: ", toString(names[!is_native]), ".")
  )
}
