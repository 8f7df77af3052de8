# n = 10000000
# The sum of squares.
      push 0; store total; push 1; store i
test: load i; load n; gt; jump_if_true done
      load total; load i; dup; mul; add; store total
      load i; push 1; add; store i
      jump test
done: load total
