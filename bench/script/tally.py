def run(n):
    counts, seed, total = {}, 3, 0
    for _ in range(n):
        seed = seed * 48271 % 2147483647
        key = seed % 60000 * 7919
        counts[key] = count = counts.get(key, 0) + 1
        total += count
    return total
