return function(n)
  local total = 0
  for i = 0, n - 1 do total = (total + i % 7) % 1000003 end
  return total
end
