def run(n):
    total = 0
    for i in range(n):
        total += 3 * ((17 - 5) * 96 + 2 * i + (211 * 14 * (7 - 4) - 5 * (30 + 12)))
    return total
