def run(n):
    columns, rising, falling = [False] * n, [False] * (2 * n), [False] * (2 * n)

    def place(row):
        if row == n:
            return 1
        count = 0
        for c in range(n):
            if not (columns[c] or rising[row + c] or falling[row - c + n]):
                columns[c] = rising[row + c] = falling[row - c + n] = True
                count += place(row + 1)
                columns[c] = rising[row + c] = falling[row - c + n] = False
        return count

    return place(0)
