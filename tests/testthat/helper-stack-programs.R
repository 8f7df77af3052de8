# Random stack programs. Each piece is a list of its assembly and of R code that does the same.

stack_piece <- function(assembly, code) list(assembly = assembly, code = code)

one_of <- function(options) options[[sample.int(length(options), 1L)]]

fresh_label <- function() paste0("l", sample.int(1e9, 1L))

random_stack_value <- function(depth, operations) {
  inner <- function() random_stack_value(depth - 1L, operations)
  kinds <- c("literal", "variable", "variable")
  if (depth > 0L) kinds <- c(kinds, "unary", "binary", "binary", "binary", "choice", "call")
  switch(one_of(kinds),
    literal = {
      rare <- c("NA", "NA_integer_", "2147483647L", "Inf", "1e300", "0L")
      text <- one_of(if (runif(1) < 0.05) rare else c("1", "2", "-0.5", "7", "1L", "3L", "TRUE"))
      stack_piece(text, str2lang(text))
    },
    variable = {
      name <- one_of(c("a", "b", "c", "d"))
      stack_piece(paste("load", name), as.name(name))
    },
    unary = {
      name <- one_of(c(names(operations$unary), rep(c("neg", "abs", "floor"), 5L)))
      a <- inner()
      stack_piece(c(a$assembly, name), as.call(list(operations$unary[[name]], a$code)))
    },
    binary = {
      name <- one_of(c(names(operations$binary), rep(c("add", "sub", "mul", "mod"), 3L)))
      a <- inner()
      b <- inner()
      shuffle <- one_of(c("", "swap; swap", "over; pop", "dup; pop"))
      code <- as.call(list(operations$binary[[name]], a$code, b$code))
      stack_piece(c(a$assembly, b$assembly, shuffle, name), code)
    },
    choice = random_stack_choice(inner(), inner(), inner()),
    call = random_stack_call(inner(), operations$calls)
  )
}

random_stack_choice <- function(test, yes, no) {
  labels <- c(fresh_label(), fresh_label())
  jump <- one_of(c("jump_if_false", "not; jump_if_true"))
  stack_piece(
    c(
      test$assembly, paste(jump, labels[[1L]]), yes$assembly, paste("jump", labels[[2L]]),
      paste0(labels[[1L]], ":"), no$assembly, paste0(labels[[2L]], ":")
    ),
    call("if", test$code, yes$code, no$code)
  )
}

random_stack_call <- function(a, may_call) {
  if (!may_call) {
    return(a)
  }
  one_of(list(
    stack_piece(c(a$assembly, "call twice"), bquote((function(x) x + x)(.(a$code)))),
    stack_piece(
      c(a$assembly, "6L; call climb"),
      bquote(Reduce(function(x, n) x + n, 1:6, .(a$code)))
    )
  ))
}

random_stack_statement <- function(depth, operations) {
  value <- random_stack_value(2L, operations)
  if (depth == 0L || runif(1) < 0.6) {
    name <- one_of(c("a", "b", "c", "d"))
    shows <- runif(1) < 0.05
    code <- if (shows) call("print", value$code) else value$code
    assembly <- c(value$assembly, if (shows) "print", paste("store", name))
    return(stack_piece(assembly, call("<-", as.name(name), code)))
  }
  body <- replicate(2L, random_stack_statement(depth - 1L, operations), simplify = FALSE)
  body_code <- as.call(c(as.name("{"), lapply(body, `[[`, "code")))
  label <- fresh_label()
  stack_piece(
    c(
      one_of(c("4", "4L")), paste0(label, ":"), unlist(lapply(body, `[[`, "assembly")),
      paste("1L; sub; dup; jump_if_true", label), "pop"
    ),
    as.call(c(as.name("{"), rep(list(body_code), 4L)))
  )
}

random_stack_program <- function() {
  operations <- list(
    unary = machine_operations("a -- b"), binary = machine_operations("a b -- c"),
    calls = runif(1) < 0.5
  )
  pieces <- replicate(3L, random_stack_statement(2L, operations), simplify = FALSE)
  pieces <- c(pieces, list(random_stack_value(2L, operations)))
  subroutines <- c(
    "halt", "twice: dup; add; ret",
    "climb: dup; jump_if_false top; swap; over; 1L; sub; call climb; swap; add; ret",
    "top: pop; ret"
  )
  stack_piece(
    c(unlist(lapply(pieces, `[[`, "assembly")), subroutines),
    as.call(c(as.name("{"), lapply(pieces, `[[`, "code")))
  )
}

# The R function that each operation is, named by its mnemonic.
machine_operations <- function(effect) {
  rows <- opcodes()
  rows <- rows[rows$values == "R" & rows$stack_effect == effect, ]
  stats::setNames(lapply(rows$description, function(text) str2lang(text)[[1L]]), rows$name)
}
