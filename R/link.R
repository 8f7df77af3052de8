#' Link R functions and classes into a script
#'
#' A script can call only what is linked. Pass these in the `link` list of [compile_script()].
#' `vignette("linking")` has worked examples.
#'
#' Values are converted as for [as.function()][as.function.rbc_program], and a signature may use
#' the script's structs and any linked class. A linked function may call back into scripts.
#'
#' A condition that a linked function signals reaches the caller's handlers with its class and its
#' data. An error gains the fields `file`, `line`, `column` and `call_stack` for the script's call,
#' and if it is a plain one from `stop()` its message shows that line too.
#'
#' # Objects
#' A script writes `File f = new File();`, `f->eof()` and `delete f;`. It owns the objects that it
#' makes and those that linked functions return, and `delete` runs exactly once for each: at the
#' script's `delete`, or else when the run ends, even with an error. An object that the script gets
#' as an argument or a global stays R's, and is deleted only if the script says so. Using an object
#' after `delete` is an `rbc_runtime_error`.
#'
#' With `as.function()`, an object outlives a call if a global holds it or the call returns it. What
#' is left is deleted when R collects the function.
#'
#' @param signature For a function, its C prototype: `"double noise(double)"`. For a class, its name
#'   and the constructor's parameters: `"File(string)"`. Write an array as `double[]`.
#' @param fn The R function, which gets the arguments by position.
#' @param new A function that makes an object: anything whose methods are reached by `$`, such as a
#'   list, an environment, or an R6 or reference class object.
#' @param delete A function that is given each object at the end of its life, or `NULL`.
#' @param methods The methods' prototypes.
#' @param fields The fields' declarations, such as `"int count"` or `"const double weights[]"`. A
#'   script reads one as `f->count`. It can assign one that is not `const`, unless the object is a
#'   plain value such as a list.
#' @return An `rbc_link`.
#' @export
#' @examples
#' noise <- link_function("double noise(double sd)", function(sd) rnorm(1, 0, sd))
#' counter <- link_class(
#'   "Counter(int start)",
#'   new = function(count) list(next_id = function() count <<- count + 1),
#'   delete = function(counter) message("deleted"),
#'   methods = "int next_id()"
#' )
#' prog <- compile_script(link = list(noise, counter), "
#'   Counter ids = new Counter(100);
#'   return ids->next_id() + noise(0.1);
#' ")
#' run_program(prog)
link_function <- function(signature, fn) {
  new_link(list(signature = signature, fn = function_argument(fn, "fn")))
}

#' @rdname link_function
#' @export
link_class <- function(signature, new, delete = NULL, methods = character(),
                       fields = character()) {
  new_link(list(
    signature = signature,
    new = function_argument(new, "new"),
    delete = if (!is.null(delete)) function_argument(delete, "delete"),
    methods = methods,
    fields = fields
  ))
}

#' @export
print.rbc_link <- function(x, ...) {
  kind <- if (is.null(x$new)) "function" else "class"
  members <- sprintf("  %s", c(x$fields, x$methods))
  writeLines(cut_lines(c(paste0("<linked ", kind, "> ", x$signature), members)))
  invisible(x)
}

new_link <- function(fields) {
  unwrap(.Call(C_check_link, fields))
  structure(fields, class = "rbc_link")
}

function_argument <- function(value, name) {
  if (missing(value) || !is.function(value)) abort("type", "`", name, "` must be a function")
  value
}

# C calls this as an error passes out of a linked function. One that has a place goes on as it is.
locate_linked_error <- function(error, program, instruction) {
  fields <- c("file", "line", "column", "call_stack")
  if (!is.list(error) || any(fields %in% names(error))) {
    return()
  }
  place <- new_error(unwrap(.Call(C_script_place, program, instruction)), NULL)
  error[fields] <- place[fields]
  if (identical(class(error), class(simpleError("")))) {
    error$message <- paste0(error$message, place$message)
  }
  stop(error)
}

# `$` on a list, which must not settle for an element whose name only starts with `name`.
exact_part <- function(object, name) {
  found <- eval(call("$", object, name), globalenv())
  parts <- as.list(unclass(object))
  longer <- if (!name %in% names(parts)) parts[which(startsWith(as.character(names(parts)), name))]
  if (!any(vapply(longer, identical, NA, found))) found
}

# Says whether the object is one that can be changed in place.
set_field <- function(object, name, value) {
  is_reference <- is.environment(object) || typeof(object) == "externalptr"
  if (is_reference) eval(call("$<-", object, name, enquote(value)), globalenv())
  is_reference
}

# The environment that a running script calls its links from. Rust keeps `.objects` in it.
new_link_scope <- function(links, has_classes) {
  is_sound <- is.list(links) && length(links) == sum(nzchar(names(links))) &&
    all(vapply(links, is.function, NA))
  if (!is.null(links) && !is_sound) abort("verify", "the program is damaged: its links are wrong")
  scope <- list2env(as.list(links), parent = globalenv())
  if (has_classes) reg.finalizer(scope, delete_remaining_objects, onexit = TRUE)
  scope
}

# `.objects` holds each object and then, if it is still to be deleted, the name of its `delete`.
delete_remaining_objects <- function(scope) {
  objects <- scope$.objects
  for (at in rev(seq_len(length(objects) / 2) * 2)) {
    if (!is.null(objects[[at]])) try(scope[[as.character(objects[[at]])]](objects[[at - 1]]))
  }
}
