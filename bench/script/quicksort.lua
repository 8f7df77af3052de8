local function sort(keys, first, last)
  local up, down, pivot = first, last, keys[math.floor((first + last) / 2)]
  while up <= down do
    while keys[up] < pivot do up = up + 1 end
    while keys[down] > pivot do down = down - 1 end
    if up <= down then
      keys[up], keys[down] = keys[down], keys[up]
      up, down = up + 1, down - 1
    end
  end
  if first < down then sort(keys, first, down) end
  if up < last then sort(keys, up, last) end
end

local function run(n)
  local keys = {}
  for i = 1, n do keys[i] = 37 * (i - 1) % 61 end
  sort(keys, 1, n)
  local sum = 0
  for i = 1, n do sum = sum + keys[i] * (i - 1) end
  return sum
end

return run
