# n = 10000000
# Leibniz's series for pi, with the sum on the stack.
      push 0; push 1; store sign; push 0; store k
next: load sign; load k; push 2; mul; push 1; add; div; add
      load sign; neg; store sign
      load k; push 1; add; dup; store k
      load n; lt; jump_if_true next
      push 4; mul
