local TOTAL = 50000

local function run(n)
  local ways, seed = {}, 5
  for total = 0, TOTAL do ways[total] = 0 end
  ways[0] = 1
  for _ = 1, n do
    seed = seed * 48271 % 2147483647
    local weight = seed % 500 + 1
    for total = TOTAL, weight, -1 do
      ways[total] = (ways[total] + ways[total - weight]) % 1000003
    end
  end
  return ways[TOTAL]
end

return run
