local sqrt = math.sqrt
local COUNT = 6

local function setup()
  local bodies = {}
  for i = 0, COUNT - 1 do
    local r = 1.5 * i
    local side = i % 2 == 0 and 1.0 or -1.0
    bodies[i + 1] = {
      x = side * r, y = 0.0, z = 0.05 * i,
      vx = 0.0, vy = i == 0 and 0.0 or side * sqrt(10.0 / r), vz = 0.0,
      mass = i == 0 and 10.0 or 0.001 * i,
    }
  end
  return bodies
end

local function advance(bodies, dt)
  for i = 1, COUNT do
    local a = bodies[i]
    local x, y, z, vx, vy, vz, mass = a.x, a.y, a.z, a.vx, a.vy, a.vz, a.mass
    for j = i + 1, COUNT do
      local b = bodies[j]
      local dx, dy, dz = x - b.x, y - b.y, z - b.z
      local d2 = dx * dx + dy * dy + dz * dz + 0.01
      local scale = dt / (d2 * sqrt(d2))
      local pull, push = b.mass * scale, mass * scale
      vx, vy, vz = vx - dx * pull, vy - dy * pull, vz - dz * pull
      b.vx = b.vx + dx * push
      b.vy = b.vy + dy * push
      b.vz = b.vz + dz * push
    end
    a.vx, a.vy, a.vz = vx, vy, vz
    a.x, a.y, a.z = x + dt * vx, y + dt * vy, z + dt * vz
  end
end

local function run(n)
  local bodies = setup()
  for _ = 1, n do advance(bodies, 0.001) end
  local sum = 0.0
  for i, b in ipairs(bodies) do
    sum = sum + i * (b.x + b.y + b.z + b.vx + b.vy + b.vz)
  end
  return sum
end

return run
