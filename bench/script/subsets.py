TOTAL = 50000


def run(n):
    ways, seed = [1] + [0] * TOTAL, 5
    for _ in range(n):
        seed = seed * 48271 % 2147483647
        weight = seed % 500 + 1
        for total in range(TOTAL, weight - 1, -1):
            ways[total] = (ways[total] + ways[total - weight]) % 1000003
    return ways[TOTAL]
