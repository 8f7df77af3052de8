#' Assemble a program for the stack machine
#'
#' `assemble()` reads assembly, and `program()` takes the bytes that it encodes to. Both verify what
#' they are given. `vignette("stack-machine")` teaches the language, and [opcodes()] lists its
#' instructions.
#'
#' @section The language:
#' * An instruction ends at `;`, `,` or a line end.
#' * Mnemonics ignore case and the prefix `OP_`. `OP_CONST` and `PUSH_CONSTANT` are `push`,
#'   `PUSH_VARIABLE` is `load`, and `SUBTRACT`, `MULTIPLY` and `DIVIDE` are `sub`, `mul` and `div`.
#' * `#` and `//` start comments.
#' * `name:` defines a label, and an instruction may follow on its line.
#' * A bare literal is a push. Literals are R's: `1`, `1L`, `-2.5e3`, `2i`, `Inf`, `TRUE`, `NA`,
#'   `"a; b"`, `r"("a")"`.
#' * Other data are written as `deparse()` writes them: `push c(a = 1, b = 2)`, `push 1:3`. Only
#'   functions that build data can be called. Any such code can go in braces: `push {(1 + 2):5}`.
#' * A variable whose name is not a plain word goes in backticks or quotes.
#'
#' In a list of tokens, a string is a piece of assembly and any other value is pushed. A mnemonic
#' on its own takes its operand from the next token: `list("push", "a", "store", "x")`.
#'
#' @section Typed assembly:
#' A program works on R's values or on typed ones, which are what [compile_script()] uses. Typed
#' assembly has these declarations:
#'
#' | Directive | Declares |
#' |---|---|
#' | `.struct Point(double x, double y)` | A struct. |
#' | `.global int[10] counts` | A global, which is assigned in `envir` after the run. |
#' | `.input double[][] grid` | A global that also starts from `envir`. |
#' | `.function long twice(int n)` | A function. The code before the first is the top level. |
#' | `.local string text` | A variable of the current function. |
#' | `.class File`, `.import bool ask(File)` | What a script links to. |
#'
#' Typed constants are C's: `1`, `1L`, `1.0`, `1.0f`, `true`, `"a"`. A place is a variable or a part
#' of one, with `[]` for each index that is on the stack: `get corners[].x`. The cases of a switch
#' are written `switch 1: one, 2: two`.
#'
#' @section The encoding:
#' An instruction is its opcode, then each operand as an unsigned LEB128 number, which is one byte
#' below 128. A constant is its index in `constants` and a label is a byte offset; both count
#' from 0. A variable is the index of its name.
#'
#' @param code A string, a character vector of lines, or a list of tokens.
#' @param file The path of a file to read instead.
#' @param bytecode The bytes: a raw vector, whole numbers, or numbers and mnemonics in a list or as
#'   text, such as `"OP_CONST, 0, OP_HALT"`. Here `OP_CONST` takes an index, and in assembly a
#'   value.
#' @param constants A list, or a vector of them.
#' @return An `rbc_program`, whose `$bytecode` and `$constants` show its parts. It can be saved with
#'   [saveRDS()], [printed][print.rbc_program] and [plotted][plot.rbc_program].
#' @seealso [run_program()] to run it, and [asm()] for a program that R's own VM can run too.
#' @export
#' @examples
#' prog <- assemble("push 5; push 4; add")
#' prog
#' run_program(prog)
#'
#' run_program(assemble(list(1, 2, 3, "MULTIPLY", "ADD")))
#'
#' run_program(assemble("1, 2, ADD"))
#'
#' run_program(program(c(1, 0, 1, 1, 2, 0), c(2, 3)))
assemble <- function(code = NULL, file = NULL) {
  unwrap(.Call(C_assemble, code, file))
}

#' @rdname assemble
#' @export
program <- function(bytecode, constants = list()) {
  unwrap(.Call(C_program, bytecode, constants))
}

#' The stack machine's instructions
#'
#' @return A data frame with a row for each instruction:
#' * `name` and `code`: its mnemonic and its opcode.
#' * `operands`: what follows it in assembly.
#' * `stack_effect`: what it pops, `--`, then what it pushes, with the top at the right.
#' * `description`: what it does.
#' * `values`: whether it works on `"R"` values, `"typed"` ones or `"any"`. A program cannot mix the
#'   first two.
#' @export
#' @examples
#' head(opcodes(), 9)
opcodes <- function() {
  list2DF(.Call(C_opcodes))
}
