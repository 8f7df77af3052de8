# n = 3000000
# A checksum in R's integers, which are checked for overflow.
      push 0L; store total; push 0L; store i
next: load total; load i; push 7L; mod; add; push 1000003L; mod; store total
      load i; push 1L; add; dup; store i
      load n; lt; jump_if_true next
      load total
