-- LuaJIT has no integer division, so the chain runs on floats; every value is exact.
local function chain(x)
  local steps = 0
  while x ~= 1.0 do
    if x % 2.0 == 0.0 then x = x / 2.0 else x = 3.0 * x + 1.0 end
    steps = steps + 1
  end
  return steps
end

local function run(n)
  local sum = 0
  for i = 1, n do sum = (sum * 31 + chain(i + 0.0)) % 1000000007 end
  return sum
end

return run
