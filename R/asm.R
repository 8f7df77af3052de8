#' Assemble R bytecode
#'
#' `asm()` turns assembly into a real bytecode object, which [eval()] and [run_program()] run and
#' `body(f) <-` makes into a function. For R assembly it is `parse_code()`, which gives a [bcdf],
#' followed by `compile_bcdf()`. The result has always passed [verify_bytecode()].
#'
#' @section R assembly:
#' One instruction goes on each line; `vignette("r-instructions")` lists them.
#'
#' | Text | Meaning |
#' |---|---|
#' | `# note`, `ADD ## note` | A comment. |
#' | `@done` | A label, alone on its line. A jump cannot enter or leave nested code. |
#' | `LDCONST c(1, 2)` | A constant: R code, evaluated once in the caller's frame. |
#' | `GETFUN [<-` | A name. Use backticks if it has a space, a quote, `#`, `;` or `$$`. |
#' | `ADD $$ a + b` | The instruction's stored expression. |
#' | `MAKEPROM` ... `ENDMAKEPROM` | The code of an argument. |
#' | `MAKEPROM x + 1` | An argument that is not compiled. It has no `ENDMAKEPROM`. |
#' | `MAKECLOSURE x; y = 1` ... `ENDMAKECLOSURE` | A function's formals and code. |
#' | `SWITCH a = @one, b = @two, else @other` | Picks a label by name or by position. |
#' | `SWITCH @one, @two, else @other` | Picks by position only. |
#' | `SWITCH a = @one, else @two; @one, @two, else @none` | The names, then the positions. |
#' | `STARTLOOPCNTXT @end`, `ENDLOOPCNTXT` | The flag is worked out if it is left out. |
#'
#' @section Stored expressions:
#' Many instructions keep an R call. R shows it in errors, gives its arguments to S3 and S4 methods
#' and to specials, and hands a promise's to [substitute()]. Where you write none, rbc works it out
#' from the instructions and puts the line in its head: `ADD(line = 3L)(x, 1)`, or
#' `rbc::at_line(f, line = 3L)(x)` for a call to `f`. It follows calls, operators, indexing, `<-` to
#' a name, `{`, `if`, `&&` and `||`. If R evaluates an expression for any other code, such as an
#' index that a loop computes, it gets an error that asks for a `$$`. `*value*` stands for an
#' operand that is on the stack already.
#'
#' @section Stack code:
#' Code for [assemble()] becomes R's own instructions, and the bytecode carries the program for
#' [run_program()]. A program that R's VM cannot express, because it has subroutines or its stack
#' depth varies, becomes bytecode that calls `run_program()`.
#'
#' @param code A string or a vector of lines. For stack code, also a list of tokens or a program.
#' @param expr_default The expression that the bytecode stands for: what [body()] shows, and what R
#'   evaluates if its VM is turned off. By default it is the source of an unchanged [dis()], and
#'   otherwise a call to [stop()]. R also runs it in a function whose bytecode it has dropped, as
#'   `environment<-`, `formals<-` and [compiler::cmpfun()] do, and R6 for a method.
#' @param dialect `"auto"` tells stack code from R assembly by their mnemonics.
#' @param file A file to read in place of `code`.
#' @param bcdf A [bcdf], whose rows you may have edited.
#' @return `parse_code()` returns a [bcdf]; the others, an object of type `"bytecode"`.
#' @seealso [dis()], `vignette("r-bytecode")`
#' @export
#' @examples
#' eval(asm("push 5; push 4; add"))
#'
#' cube <- function(x) NULL
#' body(cube) <- asm("
#'   GETVAR x
#'   LDCONST 3
#'   EXPT
#'   RETURN
#' ")
#' cube(2)
#'
#' rows <- parse_code(c("LDCONST 5", "LDCONST 4", "ADD", "RETURN"))
#' rows$op[[3]] <- "MUL"
#' eval(compile_bcdf(rows))
#'
#' try(asm(c("LDCONST 1", "ADD", "RETURN")))
asm <- function(code = NULL, expr_default = NULL, dialect = c("auto", "stack", "r"), file = NULL) {
  need_known_bytecode()
  bytecode <- unwrap(.Call(C_asm, code, file, dialect, expr_default, parent.frame()))
  if (!is.null(bytecode)) {
    return(bytecode)
  }
  is_program <- inherits(code, "rbc_program") && is.null(file)
  unwrap(.Call(C_asm_program, if (is_program) code else assemble(code, file), expr_default))
}

#' @rdname asm
#' @export
parse_code <- function(code = NULL, file = NULL) {
  unwrap(.Call(C_parse_code, code, file, parent.frame()))
}

#' @rdname asm
#' @export
compile_bcdf <- function(bcdf, expr_default = NULL) {
  need_known_bytecode()
  unwrap(.Call(C_compile_bcdf, bcdf, unchanged_origin(bcdf), expr_default, parent.frame()))
}

#' Name the assembly line of a call
#'
#' The calls that [asm()] makes up start with `rbc::at_line(f, line = 3L)`. So an error shows its
#' line, and a call that a function has recorded can still be made again, as [update()] does.
#'
#' @param f A function. A name is looked up as the function of a call is.
#' @param line The line. It is not used.
#' @return The function.
#' @keywords internal
#' @export
#' @examples
#' at_line(sum, line = 3L)(1, 2)
at_line <- function(f, line) {
  name <- substitute(f)
  if (is.name(name)) get(as.character(name), parent.frame(), mode = "function") else f
}

carried_program <- function(bytecode) {
  unwrap(.Call(C_carried_program, bytecode))
}
