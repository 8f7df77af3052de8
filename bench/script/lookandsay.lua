local byte, sub = string.byte, string.sub

local function describe(text)
  local said, count, start = {}, 0, 1
  while start <= #text do
    local past, digit = start + 1, byte(text, start)
    while byte(text, past) == digit do past = past + 1 end
    said[count + 1], said[count + 2] = past - start, sub(text, start, start)
    count, start = count + 2, past
  end
  return table.concat(said)
end

local function run(n)
  local text, sum = "1", 0
  for _ = 1, n do text = describe(text) end
  for i = 1, #text do sum = sum + byte(text, i) - 48 end
  return sum
end

return run
