return function(n)
  local seed = 1
  for _ = 1, n do seed = seed * 48271 % 2147483647 end
  return seed
end
