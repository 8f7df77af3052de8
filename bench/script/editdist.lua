local function run(n)
  local a, b, row, seed = {}, {}, {}, 7
  for i = 1, n do
    seed = seed * 48271 % 2147483647
    a[i] = seed % 4
    seed = seed * 48271 % 2147483647
    b[i] = seed % 4
    row[i] = i
  end
  local sum = 0
  for i = 1, n do
    local symbol, diagonal, left = a[i], i - 1, i
    for j = 1, n do
      local above = row[j]
      local best = symbol == b[j] and diagonal or diagonal + 1
      if above + 1 < best then best = above + 1 end
      if left + 1 < best then best = left + 1 end
      row[j] = best
      left = best
      diagonal = above
    end
    sum = (sum * 31 + left) % 1000000007
  end
  return sum
end

return run
