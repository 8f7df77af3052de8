local function tak(x, y, z)
  if y >= x then return z end
  return tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y))
end

local function run(n)
  local sum = 0
  for i = 0, n - 1 do
    local r = tak(18 + i % 3 + i, 12 + i % 2 + i, 6 + i)
    sum = (sum * 31 + r) % 1000000007
  end
  return sum
end

return run
