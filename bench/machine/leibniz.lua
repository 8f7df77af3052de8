return function(n)
  local total, sign = 0, 1
  for k = 0, n - 1 do
    total = total + sign / (2 * k + 1)
    sign = -sign
  end
  return 4 * total
end
