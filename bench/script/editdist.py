def run(n):
    a, b, seed = [], [], 7
    for _ in range(n):
        seed = seed * 48271 % 2147483647
        a.append(seed % 4)
        seed = seed * 48271 % 2147483647
        b.append(seed % 4)
    row = list(range(1, n + 1))
    total = 0
    for i, symbol in enumerate(a):
        diagonal, left = i, i + 1
        for j, other in enumerate(b):
            above = row[j]
            best = diagonal if symbol == other else diagonal + 1
            if above + 1 < best:
                best = above + 1
            if left + 1 < best:
                best = left + 1
            row[j] = left = best
            diagonal = above
        total = (total * 31 + left) % 1000000007
    return total
