def run(n):
    a = [[(i * 7 + j * 3) % 23 / 7.0 - 1.0 for j in range(n)] for i in range(n)]
    b = [[(i * 5 + j * 11) % 19 / 3.0 - 2.0 for j in range(n)] for i in range(n)]
    total = 0.0
    for i, a_row in enumerate(a):
        row = [0.0] * n
        for f, b_row in zip(a_row, b):
            row = [c + f * x for c, x in zip(row, b_row)]
        for j, c in enumerate(row):
            total += c * ((i + 2 * j) % 5 + 1)
    return total
