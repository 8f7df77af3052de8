from math import isqrt


def run(n):
    composite = [False] * n
    for p in range(2, isqrt(n - 1) + 1):
        if not composite[p]:
            for multiple in range(p * p, n, p):
                composite[multiple] = True
    return sum(k for k in range(2, n) if not composite[k])
