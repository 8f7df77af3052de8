from math import cos, sin

STEPS = 5000


def run(n):
    table = []
    for i in range(n):
        v = 0.0
        for j in range(STEPS):
            angle = 3.14159 * j / STEPS
            v = 1.5 * sin(i * v) + cos(angle) - 2.5 * cos(v)
        table.append(abs(v))
    return sum(table)
