local function run(n)
  local composite = {}
  for k = 1, n do composite[k] = false end
  for p = 2, math.floor(math.sqrt(n - 1)) do
    if not composite[p] then
      for multiple = p * p, n - 1, p do composite[multiple] = true end
    end
  end
  local sum = 0
  for k = 2, n - 1 do
    if not composite[k] then sum = sum + k end
  end
  return sum
end

return run
