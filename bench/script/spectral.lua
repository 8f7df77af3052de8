local sqrt = math.sqrt

local function entry(i, j)
  local d = i + j - 2
  return 1.0 / (d * (d + 1) * 0.5 + i)
end

local function apply(n, u, v, t)
  for i = 1, n do
    local s = 0.0
    for j = 1, n do s = s + entry(i, j) * u[j] end
    t[i] = s
  end
  for i = 1, n do
    local s = 0.0
    for j = 1, n do s = s + entry(j, i) * t[j] end
    v[i] = s
  end
end

local function run(n)
  local u, v, t = {}, {}, {}
  for i = 1, n do u[i] = 1.0 end
  local total = 0.0
  for _ = 1, 20 do
    apply(n, u, v, t)
    local len = 0.0
    for i = 1, n do len = len + v[i] * v[i] end
    len = sqrt(len)
    for i = 1, n do u[i] = v[i] / len end
    total = total + sqrt(len)
  end
  return total
end

return run
