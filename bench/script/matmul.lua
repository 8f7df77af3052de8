local function run(n)
  local a, b, c = {}, {}, {}
  for i = 0, n - 1 do
    local ai, bi, ci = {}, {}, {}
    for j = 0, n - 1 do
      ai[j + 1] = (i * 7 + j * 3) % 23 / 7.0 - 1.0
      bi[j + 1] = (i * 5 + j * 11) % 19 / 3.0 - 2.0
      ci[j + 1] = 0.0
    end
    a[i + 1], b[i + 1], c[i + 1] = ai, bi, ci
  end
  for i = 1, n do
    local ai, ci = a[i], c[i]
    for k = 1, n do
      local f, bk = ai[k], b[k]
      for j = 1, n do ci[j] = ci[j] + f * bk[j] end
    end
  end
  local sum = 0.0
  for i = 0, n - 1 do
    local ci = c[i + 1]
    for j = 0, n - 1 do sum = sum + ci[j + 1] * ((i + 2 * j) % 5 + 1) end
  end
  return sum
end

return run
