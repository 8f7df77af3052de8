from itertools import groupby


def run(n):
    text = "1"
    for _ in range(n):
        text = "".join(str(len(list(group))) + digit for digit, group in groupby(text))
    return sum(map(int, text))
