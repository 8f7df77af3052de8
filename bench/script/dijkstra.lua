-- The heap is two parallel arrays, which saves a table for each entry.
local floor = math.floor
local distances, nodes, size, cost, best = {}, {}, 0, {}, {}

local function push(distance, node)
  size = size + 1
  local at = size
  while at > 1 do
    local parent = floor(at / 2)
    if distances[parent] <= distance then break end
    distances[at], nodes[at] = distances[parent], nodes[parent]
    at = parent
  end
  distances[at], nodes[at] = distance, node
end

local function pop()
  local top_distance, top_node, distance, node = distances[1], nodes[1], distances[size], nodes[size]
  size = size - 1
  local at, child = 1, 2
  while child <= size do
    if child < size and distances[child + 1] < distances[child] then child = child + 1 end
    if distances[child] >= distance then break end
    distances[at], nodes[at] = distances[child], nodes[child]
    at, child = child, 2 * child
  end
  distances[at], nodes[at] = distance, node
  return top_distance, top_node
end

local function relax(from, node)
  local distance = from + cost[node]
  if distance < best[node] then
    best[node] = distance
    push(distance, node)
  end
end

local function run(n)
  local seed, sum = 5, 0
  for node = 1, n * n do
    seed = seed * 48271 % 2147483647
    cost[node], best[node] = 1 + seed % 100, 1000000000
  end
  relax(0, 1)
  while size > 0 do
    local distance, node = pop()
    sum = sum + distance
    if node % n ~= 1 then relax(distance, node - 1) end
    if node % n ~= 0 then relax(distance, node + 1) end
    if node > n then relax(distance, node - n) end
    if node <= n * n - n then relax(distance, node + n) end
  end
  return sum
end

return run
