from math import sqrt

COUNT = 6


class Body:
    __slots__ = ("x", "y", "z", "vx", "vy", "vz", "mass")

    def __init__(self, i):
        r = 1.5 * i
        side = 1.0 if i % 2 == 0 else -1.0
        self.x, self.y, self.z = side * r, 0.0, 0.05 * i
        self.vx, self.vy, self.vz = 0.0, side * sqrt(10.0 / r) if i else 0.0, 0.0
        self.mass = 0.001 * i if i else 10.0


def advance(bodies, dt):
    for i, a in enumerate(bodies):
        x, y, z, vx, vy, vz, mass = a.x, a.y, a.z, a.vx, a.vy, a.vz, a.mass
        for b in bodies[i + 1:]:
            dx, dy, dz = x - b.x, y - b.y, z - b.z
            d2 = dx * dx + dy * dy + dz * dz + 0.01
            scale = dt / (d2 * sqrt(d2))
            pull, push = b.mass * scale, mass * scale
            vx, vy, vz = vx - dx * pull, vy - dy * pull, vz - dz * pull
            b.vx += dx * push
            b.vy += dy * push
            b.vz += dz * push
        a.vx, a.vy, a.vz = vx, vy, vz
        a.x, a.y, a.z = x + dt * vx, y + dt * vy, z + dt * vz


def run(n):
    bodies = [Body(i) for i in range(COUNT)]
    for _ in range(n):
        advance(bodies, 0.001)
    total = 0.0
    for i, b in enumerate(bodies, 1):
        total += i * (b.x + b.y + b.z + b.vx + b.vy + b.vz)
    return total
