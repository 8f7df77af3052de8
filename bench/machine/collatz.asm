# n = 30000
# The total length of the Collatz chains from 1 to n.
       push 0; store steps
start: load n
test:  dup; push 1; eq; jump_if_true next
       load steps; push 1; add; store steps
       dup; push 2; mod; push 0; eq; jump_if_false odd
       push 2; div; jump test
odd:   push 3; mul; push 1; add; jump test
next:  pop; load n; push 1; sub; dup; store n; jump_if_true start
       load steps
