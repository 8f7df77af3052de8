return function(n)
  local steps = 0
  for start = n, 1, -1 do
    local x = start
    while x ~= 1 do
      steps = steps + 1
      if x % 2 == 0 then x = x / 2 else x = 3 * x + 1 end
    end
  end
  return steps
end
