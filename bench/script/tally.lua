local function run(n)
  local counts, seed, sum = {}, 3, 0
  for _ = 1, n do
    seed = seed * 48271 % 2147483647
    local key = seed % 60000 * 7919
    local count = (counts[key] or 0) + 1
    counts[key] = count
    sum = sum + count
  end
  return sum
end

return run
