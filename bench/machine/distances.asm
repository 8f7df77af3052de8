# n = 2000
# Held out: the summed distance to each point of a grid.
        push 0; push 1; store i
row:    push 1; store j
column: load i; dup; mul; load j; dup; mul; add; sqrt; add
        load j; push 1; add; dup; store j; load n; le; jump_if_true column
        load i; push 1; add; dup; store i; load n; le; jump_if_true row
