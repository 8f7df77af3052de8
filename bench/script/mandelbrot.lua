local function escape(cx, cy)
  local x, y = 0.0, 0.0
  for steps = 0, 199 do
    if x * x + y * y > 4 then return steps end
    x, y = x * x - y * y + cx, 2 * x * y + cy
  end
  return 200
end

local function run(n)
  local sum = 0
  for row = 0, n - 1 do
    for column = 0, n - 1 do
      sum = sum + escape(3.0 * column / n - 2.25, 2.5 * row / n - 1.25)
    end
  end
  return sum
end

return run
