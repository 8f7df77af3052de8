local sin, cos, abs = math.sin, math.cos, math.abs
local STEPS = 5000

local function run(n)
  local entries, sum = {}, 0.0
  for i = 0, n - 1 do
    local v = 0.0
    for j = 0, STEPS - 1 do
      local angle = 3.14159 * j / STEPS
      v = 1.5 * sin(i * v) + cos(angle) - 2.5 * cos(v)
    end
    entries[i + 1] = abs(v)
    sum = sum + entries[i + 1]
  end
  return sum
end

return run
