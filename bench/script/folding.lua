local function run(n)
  local total = 0
  for i = 0, n - 1 do
    total = total + 3 * ((17 - 5) * 96 + 2 * i + (211 * 14 * (7 - 4) - 5 * (30 + 12)))
  end
  return total
end

return run
