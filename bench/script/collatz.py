def chain(x):
    steps = 0
    while x != 1:
        x = x // 2 if x % 2 == 0 else 3 * x + 1
        steps += 1
    return steps


def run(n):
    total = 0
    for i in range(1, n + 1):
        total = (total * 31 + chain(i)) % 1000000007
    return total
