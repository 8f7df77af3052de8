# asm() and dis() on R's own bytecode, beside rbytecode.

peer <- function(name, input) {
  if (has_package("rbytecode")) {
    run <- getExportedValue("rbytecode", name)
    function() run(input)
  }
}

same_instructions <- function(a, b) identical(a$op, b$op)

same_bytecode <- function(a, b) same_instructions(rbc::dis(a), rbc::dis(b))

# Functions that rbytecode can take apart and assemble again.
functions <- list(
  "four lines" = compiler::cmpfun(function(x) x + 1),
  "stats::IQR" = stats::IQR,
  "stats::mad" = stats::mad,
  "stats::var" = stats::var,
  "stats::fivenum" = stats::fivenum,
  "cor.test.formula" = stats:::cor.test.formula
)

# Loading rbytecode replaces the method for as.character(), so this comes first.
texts <- lapply(functions, function(f) unclass(as.character(rbc::dis(f))))

for (name in names(functions)) {
  f <- functions[[name]]
  rows <- rbc::dis(f)
  text <- texts[[name]]
  case <- sprintf("%s (%d)", name, nrow(rows))
  compare(
    "asm() of R assembly (lines)", case,
    list(rbc = function() rbc::asm(text), rbytecode = peer("asm", text)),
    agree = same_bytecode
  )
  compare(
    "dis() (lines)", case,
    list(rbc = function() rbc::dis(f), rbytecode = peer("dis", f)),
    agree = same_instructions
  )
}

for (lines in c(1e4, 1e5, 1e6)) {
  case <- sprintf("%d lines", lines)
  if (!wanted(case)) next
  k <- seq_len(lines / 10)
  text <- c(
    sprintf(
      "GETVAR x\nLDCONST %d\nLT\nBRIFNOT @l%d\nGETVAR x\nLDCONST 1\nADD\nSETVAR x\nPOP\n@l%d",
      k, k, k
    ),
    "GETVAR x", "RETURN"
  )
  code <- rbc::asm(text)
  seconds <- seconds_per_call(rbc = function() rbc::asm(text))
  record("R assembly at scale", paste("asm(),", case), seconds)
  seconds <- seconds_per_call(rbc = function() rbc::dis(code))
  record("R assembly at scale", paste("dis(),", case), seconds)
}
