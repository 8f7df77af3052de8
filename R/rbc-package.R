#' @keywords internal
#' @useDynLib rbc, .registration = TRUE, .fixes = "C_"
"_PACKAGE"
