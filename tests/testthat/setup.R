# With a second thread, machine code may be ready only after a short run has ended. So the tests
# that want more threads ask for them.
options(rbc.threads = 1L)
