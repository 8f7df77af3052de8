return function(n)
  local count, x = 0, 0.2
  for _ = 1, n do
    x = 3.9 * x * (1 - x)
    if x > 0.5 then count = count + 1 end
  end
  return count
end
