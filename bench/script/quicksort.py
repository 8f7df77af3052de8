def sort(keys, first, last):
    up, down, pivot = first, last, keys[(first + last) // 2]
    while up <= down:
        while keys[up] < pivot:
            up += 1
        while keys[down] > pivot:
            down -= 1
        if up <= down:
            keys[up], keys[down] = keys[down], keys[up]
            up, down = up + 1, down - 1
    if first < down:
        sort(keys, first, down)
    if up < last:
        sort(keys, up, last)


def run(n):
    keys = [37 * i % 61 for i in range(n)]
    sort(keys, 0, n - 1)
    return sum(key * i for i, key in enumerate(keys))
