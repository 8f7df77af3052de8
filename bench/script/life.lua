local SIZE = 128

local function grid()
  local rows = {}
  for r = 1, SIZE do
    rows[r] = {}
    for c = 1, SIZE do rows[r][c] = 0 end
  end
  return rows
end

local function step(cells, counts)
  for r = 2, SIZE - 1 do
    local above, row, below, count = cells[r - 1], cells[r], cells[r + 1], counts[r]
    for c = 2, SIZE - 1 do
      count[c] = above[c - 1] + above[c] + above[c + 1] + row[c - 1] + row[c + 1] +
        below[c - 1] + below[c] + below[c + 1]
    end
  end
  for r = 2, SIZE - 1 do
    local row, count = cells[r], counts[r]
    for c = 2, SIZE - 1 do
      row[c] = (count[c] == 3 or (count[c] == 2 and row[c] == 1)) and 1 or 0
    end
  end
end

local function run(n)
  local cells, counts, seed, sum = grid(), grid(), 11, 0
  for r = 2, SIZE - 1 do
    for c = 2, SIZE - 1 do
      seed = seed * 48271 % 2147483647
      cells[r][c] = seed % 3 == 0 and 1 or 0
    end
  end
  for _ = 1, n do step(cells, counts) end
  for r = 1, SIZE do
    for c = 1, SIZE do sum = sum + cells[r][c] * ((r - 1) * SIZE + c - 1) end
  end
  return sum
end

return run
