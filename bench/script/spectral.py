from math import sqrt


def entry(i, j):
    d = i + j
    return 1.0 / (d * (d + 1) * 0.5 + i + 1)


def apply(u):
    t = [sum(entry(i, j) * x for j, x in enumerate(u)) for i in range(len(u))]
    return [sum(entry(j, i) * x for j, x in enumerate(t)) for i in range(len(u))]


def run(n):
    u = [1.0] * n
    total = 0.0
    for _ in range(20):
        v = apply(u)
        length = sqrt(sum(x * x for x in v))
        u = [x / length for x in v]
        total += sqrt(length)
    return total
