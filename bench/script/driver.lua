-- Usage: lua driver.lua PROGRAM N. Prints the checksum and the best time of a few runs.
local run, n = dofile(arg[1]), tonumber(arg[2])
local checksum, best, total = 0, math.huge, 0
while total < 0.5 do
  local start = os.clock()
  checksum = run(n)
  local seconds = os.clock() - start
  best, total = math.min(best, seconds), total + seconds
end
print(string.format("%.17g %.9f", checksum, best))
