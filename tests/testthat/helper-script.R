script_engines <- c("interpreter", "native")

# The script's function `f`.
script_function <- function(code, ..., engine = "native") {
  as.function(compile_script(code, ...), "f", engine)
}

# A function that gives back its argument, through a value of the type.
round_trip <- function(type, structs = "") {
  script_function(sprintf("%s %s f(%s x) { return x; }", structs, type, type))
}

# A class whose objects write their births and deaths in `log$events`.
logged_class <- function(log, delete = function(object) NULL) {
  note <- function(...) log$events <- c(log$events, paste(...))
  link_class(
    "Box(int)",
    new = function(id) {
      note("new", id)
      list(id = function() id)
    },
    delete = function(object) {
      note("delete", object$id())
      delete(object)
    },
    methods = c("int id()", "void absent()")
  )
}
