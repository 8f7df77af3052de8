from cmath import pi, rect

POINTS = 4096


def transform(data, roots):
    half, stride = POINTS // 2, 1
    while half >= 1:
        for start in range(0, POINTS, 2 * half):
            for k in range(half):
                a, b = data[start + k], data[start + k + half]
                data[start + k] = a + b
                data[start + k + half] = (a - b) * roots[k * stride]
        half, stride = half // 2, stride * 2


def run(n):
    roots = [rect(1.0, -2 * pi * k / POINTS) for k in range(POINTS // 2)]
    total = 0.0
    for turn in range(n):
        data = [complex((k + turn) % 17 / 4.0, k % 5 - 2.0) for k in range(POINTS)]
        transform(data, roots)
        total += data[turn].real + data[POINTS - 1 - turn].imag
    return total
