"""Usage: python3 driver.py PROGRAM N. Prints the checksum and the best time of a few runs."""
import runpy
import sys
import time

run, n = runpy.run_path(sys.argv[1])["run"], int(sys.argv[2])
times = []
while sum(times) < 0.5:
    start = time.perf_counter()
    checksum = run(n)
    times.append(time.perf_counter() - start)
print("%.17g %.9f" % (checksum, min(times)))
