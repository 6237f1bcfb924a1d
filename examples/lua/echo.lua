-- An echo server and three clients, each a plain sequential script.
local weft = require "weft"

local listener <close> = assert(weft.listen("127.0.0.1", 0))

local function echo(socket)
  local connection <close> = socket
  for bytes in function() return connection:read() end do
    assert(connection:write(bytes))
  end
end

local server = weft.spawn(function()
  while true do weft.spawn(echo, assert(listener:accept())) end
end)

local function ask(number)
  local connection <close> = assert(weft.connect("127.0.0.1", listener:port(), 5))
  weft.sleep(number / 100)
  assert(connection:write("hello from client " .. number))
  return assert(connection:read(100, 5))
end

local clients = {}
for number = 1, 3 do clients[number] = weft.spawn(ask, number) end
for _, client in ipairs(clients) do print(select(2, assert(client:join()))) end
server:cancel()
