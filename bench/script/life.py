SIZE = 128
INSIDE = range(1, SIZE - 1)


def step(cells):
    counts = [
        [
            above[c - 1] + above[c] + above[c + 1] + row[c - 1] + row[c + 1]
            + below[c - 1] + below[c] + below[c + 1]
            for c in INSIDE
        ]
        for above, row, below in zip(cells, cells[1:], cells[2:])
    ]
    for row, count in zip(cells[1:], counts):
        row[1:-1] = [1 if k == 3 or (k == 2 and cell) else 0 for k, cell in zip(count, row[1:])]


def run(n):
    cells, seed = [[0] * SIZE for _ in range(SIZE)], 11
    for r in INSIDE:
        for c in INSIDE:
            seed = seed * 48271 % 2147483647
            cells[r][c] = int(seed % 3 == 0)
    for _ in range(n):
        step(cells)
    return sum(cell * (r * SIZE + c) for r, row in enumerate(cells) for c, cell in enumerate(row))
