local function run(n)
  local balls, hits = {}, 0
  for i = 0, 499 do
    balls[i + 1] = { x = i % 97, y = i % 89, dx = 0.5 + i % 7 * 0.25, dy = 0.25 + i % 5 * 0.5 }
  end
  for _ = 1, n do
    for i = 1, #balls do
      local ball = balls[i]
      ball.x = ball.x + ball.dx
      ball.y = ball.y + ball.dy
      if ball.x < 0 or ball.x > 100 then ball.dx = -ball.dx; hits = hits + 1 end
      if ball.y < 0 or ball.y > 100 then ball.dy = -ball.dy; hits = hits + 1 end
    end
  end
  return hits
end

return run
