from heapq import heappop, heappush


def run(n):
    cost, seed = [], 5
    for _ in range(n * n):
        seed = seed * 48271 % 2147483647
        cost.append(1 + seed % 100)
    best, heap, total = [1000000000] * (n * n), [], 0

    def relax(start, node):
        distance = start + cost[node]
        if distance < best[node]:
            best[node] = distance
            heappush(heap, (distance, node))

    relax(0, 0)
    while heap:
        distance, node = heappop(heap)
        total += distance
        if node % n > 0:
            relax(distance, node - 1)
        if node % n < n - 1:
            relax(distance, node + 1)
        if node >= n:
            relax(distance, node - n)
        if node < n * n - n:
            relax(distance, node + n)
    return total
