# n = 3000000
# Lehmer's random number generator.
      push 1
next: push 48271; mul; push 2147483647; mod
      load n; push 1; sub; dup; store n
      push 0; gt; jump_if_true next
