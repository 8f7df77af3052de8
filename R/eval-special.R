#' Evaluate bytecode, with specials as ordinary functions
#'
#' A special such as `log`, `rep` or `::` takes its arguments from the stored expression of `CALL`,
#' and ignores those that were pushed. Here closures stand in for `::`, `:::`, `&&`, `||`, `call`,
#' `log`, `rep`, `round`, `signif` and `switch`, so they get the pushed arguments.
#'
#' @param bc A bytecode object. It runs in a new child of the caller's frame.
#' @return The bytecode's result.
#' @export
#' @examples
#' eval_special(asm("
#'   GETFUN ::
#'   PUSHCONSTARG 'base'
#'   PUSHCONSTARG 'pi'
#'   CALL
#'   RETURN
#' "))
eval_special <- function(bc) {
  if (typeof(bc) != "bytecode") abort("type", "`bc` must be a bytecode object")
  eval(bc, special_stand_ins, parent.frame())
}

special_stand_ins <- list(
  `::` = function(pkg, name) getExportedValue(pkg, name),
  `:::` = function(pkg, name) get(name, asNamespace(pkg), inherits = FALSE),
  `&&` = function(x, y) x && y,
  `||` = function(x, y) x || y,
  call = function(name, ...) as.call(c(as.name(name), list(...))),
  log = function(...) log(...),
  rep = function(...) rep(...),
  round = function(...) round(...),
  signif = function(...) signif(...),
  switch = function(EXPR, ...) switch(EXPR, ...) # nolint: object_name_linter.
)
