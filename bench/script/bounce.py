class Ball:
    __slots__ = ("x", "y", "dx", "dy")

    def __init__(self, i):
        self.x, self.y = i % 97, i % 89
        self.dx, self.dy = 0.5 + i % 7 * 0.25, 0.25 + i % 5 * 0.5


def run(n):
    balls, hits = [Ball(i) for i in range(500)], 0
    for _ in range(n):
        for ball in balls:
            ball.x += ball.dx
            ball.y += ball.dy
            if ball.x < 0 or ball.x > 100:
                ball.dx = -ball.dx
                hits += 1
            if ball.y < 0 or ball.y > 100:
                ball.dy = -ball.dy
                hits += 1
    return hits
