# n = 5000000
# Held out: the logistic map, counting the values above a half.
      push 0; store count; push 0.2; store x
next: push 3.9; load x; mul; push 1; load x; sub; mul; dup; store x
      push 0.5; gt; jump_if_false low
      load count; push 1; add; store count
low:  load n; push 1; sub; dup; store n
      push 0; gt; jump_if_true next
      load count
