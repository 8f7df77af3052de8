-- Real and imaginary parts are in parallel arrays, which saves a table for each number.
local POINTS = 4096

local function transform(re, im, root_re, root_im)
  local half, stride = 2048, 1
  while half >= 1 do
    for start = 1, POINTS, 2 * half do
      for k = 0, half - 1 do
        local a, b, w = start + k, start + k + half, k * stride + 1
        local x, y = re[a] - re[b], im[a] - im[b]
        re[a], im[a] = re[a] + re[b], im[a] + im[b]
        re[b], im[b] = x * root_re[w] - y * root_im[w], x * root_im[w] + y * root_re[w]
      end
    end
    half, stride = math.floor(half / 2), stride * 2
  end
end

local function run(n)
  local re, im, root_re, root_im, sum = {}, {}, {}, {}, 0.0
  for k = 0, 2047 do
    local angle = -2 * math.pi * k / POINTS
    root_re[k + 1], root_im[k + 1] = math.cos(angle), math.sin(angle)
  end
  for pass = 0, n - 1 do
    for k = 0, POINTS - 1 do re[k + 1], im[k + 1] = (k + pass) % 17 / 4.0, k % 5 - 2.0 end
    transform(re, im, root_re, root_im)
    sum = sum + (re[pass + 1] + im[POINTS - pass])
  end
  return sum
end

return run
