-- Usage: luajit driver.lua PROGRAM N. Prints the result and the best of several times.
local run, n = dofile(arg[1]), tonumber(arg[2])
local best, result = math.huge
for _ = 1, 7 do
  local start = os.clock()
  result = run(n)
  best = math.min(best, os.clock() - start)
end
print(string.format("%.17g %.9f", result, best))
