def tak(x, y, z):
    if y >= x:
        return z
    return tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y))


def run(n):
    total = 0
    for i in range(n):
        total = (total * 31 + tak(18 + i % 3 + i, 12 + i % 2 + i, 6 + i)) % 1000000007
    return total
