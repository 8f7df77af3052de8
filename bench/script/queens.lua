local columns, rising, falling = {}, {}, {}

local function place(row, n)
  if row == n then return 1 end
  local count = 0
  for c = 1, n do
    local up, down = row + c, row - c + n + 1
    if not (columns[c] or rising[up] or falling[down]) then
      columns[c], rising[up], falling[down] = true, true, true
      count = count + place(row + 1, n)
      columns[c], rising[up], falling[down] = false, false, false
    end
  end
  return count
end

local function run(n)
  for k = 1, 2 * n do columns[k], rising[k], falling[k] = false, false, false end
  return place(0, n)
end

return run
