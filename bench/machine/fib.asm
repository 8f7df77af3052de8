# n = 30
# Recursion, which R's VM cannot express.
      load n; call fib; halt
fib:  dup; push 2; lt; jump_if_true done
      dup; push 1; sub; call fib
      swap; push 2; sub; call fib; add
done: ret
