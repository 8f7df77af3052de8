return function(n)
  local total = 0
  for i = 1, n do
    for j = 1, n do total = total + math.sqrt(i * i + j * j) end
  end
  return total
end
