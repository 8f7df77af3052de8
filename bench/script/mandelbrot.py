def escape(cx, cy):
    x = y = 0.0
    for steps in range(200):
        if x * x + y * y > 4.0:
            return steps
        x, y = x * x - y * y + cx, 2.0 * x * y + cy
    return 200


def run(n):
    return sum(
        escape(3.0 * column / n - 2.25, 2.5 * row / n - 1.25)
        for row in range(n)
        for column in range(n)
    )
