-- Each case runs twice: in the main chunk, where a wait runs the runtime, and on a spawned thread, where it parks.
local weft = require "weft"

local cases, host_cases = {}, {}

local function same(actual, expected)
  if actual ~= expected then error(("expected %s, got %s"):format(expected, actual), 2) end
end

local function holds(text, part)
  if not tostring(text):find(part, 1, true) then error(("%q is not in %q"):format(part, text), 2) end
end

local function raises(part, ...)
  local ok, message = pcall(...)
  same(ok, false)
  holds(message, part)
end

local function result(thread) return select(2, assert(thread:join())) end

-- Returns its argument by way of another thread, so the caller has to park.
local function relayed(value)
  local channel = weft.channel()
  weft.spawn(channel.send, channel, value)
  return (channel:recv())
end

function cases.arguments_and_results_keep_their_nils()
  local thread = weft.spawn(function(...) return select("#", ...), ... end, nil, "b", nil)
  for _ = 1, 2 do
    local all = table.pack(thread:join())
    same(all.n, 5)
    same(all[2], 3)
    same(all[4], "b")
  end
end

function cases.sleepers_overlap_and_never_wake_early()
  local asleep, most, threads = 0, 0, {}
  for i = 1, 2000 do
    threads[i] = weft.spawn(function()
      local start = weft.now()
      asleep = asleep + 1
      most = math.max(most, asleep)
      weft.sleep(0.05)
      asleep = asleep - 1
      return weft.now() - start
    end)
  end
  for _, thread in ipairs(threads) do assert(result(thread) >= 0.0499) end
  assert(most > 1)
end

function cases.a_wait_works_inside_pcall_and_a_handler()
  same(select(2, pcall(relayed, 1)), 1)
  same(select(2, xpcall(function() error(relayed("lost"), 0) end, relayed)), "lost")
end

function cases.a_wait_works_inside_metamethods()
  local closed
  local meta = {
    __index = function(_, key) return relayed(key) end,
    __tostring = function() return relayed("text") end,
    __close = function() closed = relayed(true) end,
  }
  do
    local object <close> = setmetatable({}, meta)
    same(object.key, "key")
    same(("%s"):format(object), "text")
    same(table.concat(object, "", 1, 3), "123")
  end
  same(closed, true)
end

function cases.a_wait_works_inside_a_comparator_and_a_substitution()
  local function sort_and_substitute(list)
    table.sort(list, function(a, b) return relayed(a) < b end)
    return (table.concat(list):gsub("%d", function(digit) return relayed(digit .. ",") end))
  end
  local other = weft.spawn(sort_and_substitute, { 9, 7, 8, 6 })
  same(sort_and_substitute { 3, 5, 1, 4, 2 }, "1,2,3,4,5,")
  same(result(other), "6,7,8,9,")
end

function cases.a_wait_works_inside_a_coroutine_and_a_finalizer()
  local numbers = coroutine.wrap(function()
    for i = 1, 3 do coroutine.yield(relayed(i)) end
  end)
  same(numbers() + numbers() + numbers(), 6)
  local finalized
  setmetatable({}, { __gc = function() finalized = relayed(true) end })
  collectgarbage()
  same(finalized, true)
end

function cases.an_error_comes_back_with_a_traceback()
  local function innermost() error("broken") end
  local ok, message, traceback = weft.spawn(function()
    weft.yield()
    innermost()
  end):join()
  same(ok, false)
  holds(message, "broken\nstack traceback:")
  holds(traceback, "innermost")
  local object = {}
  ok, message, traceback = weft.spawn(error, object):join()
  same(message, object)
  holds(traceback, "stack traceback:")
  holds(select(2, weft.spawn(coroutine.yield):join()), "attempt to yield")
end

function cases.runaway_recursion_is_an_error_and_no_crash()
  -- Wide frames fill the stack sooner. Lua walks all frames many times over, which for half a million can take a minute.
  local function in_lua(...) return 1 + in_lua(...) end
  local function in_c() return (("x"):gsub(".", in_c)) end
  holds(select(2, weft.spawn(in_lua, table.unpack({}, 1, 100)):join()), "stack overflow")
  holds(select(2, weft.spawn(in_c):join()), "stack overflow")
end

function cases.a_cancel_unwinds_the_script()
  local closed, began
  local thread = weft.spawn(function()
    local _ <close> = setmetatable({}, { __close = function(_, why) closed = why ~= nil end })
    weft.sleep(math.huge)
  end)
  same(select(2, thread:join(0.001)), "timeout")
  thread:cancel()
  holds(select(2, thread:join()), "cancelled")
  same(closed, true)
  thread = weft.spawn(function() began = true end)
  thread:cancel()
  same(thread:join(), false)
  same(began, nil)
end

function cases.a_channel_keeps_order_and_identity_until_it_is_closed()
  local channel, object = weft.channel(2), {}
  same(select(2, channel:recv(0)), "timeout")
  assert(channel:send(object) and channel:send(false))
  same(select(2, channel:send(3, 0.001)), "timeout")
  channel:close()
  same(select(2, channel:send(4)), "closed")
  same(channel:recv(), object)
  same(channel:recv(), false)
  same(select(2, channel:recv()), "closed")
end

function cases.the_collector_keeps_what_parked_threads_hold_and_frees_the_rest()
  local weak, gate, done = setmetatable({}, { __mode = "v" }), weft.channel(), weft.channel()
  weak.thread = weft.spawn(function()
    local held, loop = {}, weft.channel(1)
    loop:send(loop)
    weak.held, weak.loop = held, loop
    done:send(true)
    gate:recv()
    done:send(held == weak.held)
  end)
  done:recv()
  collectgarbage()
  assert(weak.held and weak.loop and weak.thread)
  gate:send(true)
  same(done:recv(), true)
  weak.thread:join()
  collectgarbage()
  collectgarbage()
  same(next(weak), nil)
end

local function connected_pair()
  local listener <close> = assert(weft.listen("127.0.0.1", 0))
  same(select(2, listener:accept(0)), "timeout")
  return assert(weft.connect("127.0.0.1", listener:port())), assert(listener:accept())
end

local function read_to_end(socket)
  local parts = {}
  for part in function() return socket:read(1 << 16) end do parts[#parts + 1] = part end
  same(select(2, socket:read()), "eof")
  return table.concat(parts)
end

function cases.a_socket_carries_more_than_its_buffers_hold()
  local near, far = connected_pair()
  local bytes, reader = ("\0weft"):rep(2000000), weft.spawn(read_to_end, far)
  assert(near:write(bytes))
  near:close()
  assert(result(reader) == bytes)
  same(select(2, near:write("x")), "closed")
end

function cases.a_write_that_times_out_says_how_much_went()
  local near, far = connected_pair()
  same(select(2, near:read(1, 0.001)), "timeout")
  local _, reason, written = near:write(("x"):rep(50000000), 0.01)
  same(reason, "timeout")
  near:close()
  same(#read_to_end(far), written)
end

function cases.bad_arguments_are_errors()
  raises("function expected", weft.spawn, 1)
  raises("number expected", weft.sleep)
  raises("0 or more", weft.sleep, -1)
  raises("0 or more", weft.sleep, 0 / 0)
  raises("0 or more", weft.channel, -1)
  raises("", weft.channel, math.maxinteger)
  raises("nil cannot be sent", weft.channel().send, weft.channel(), nil)
  raises("weft.channel expected", weft.channel().recv, {})
  raises("65535", weft.listen, "127.0.0.1", 65536)
  raises("zero byte", weft.listen, "127.0.0.1\0", 0)
  holds(select(2, weft.spawn(weft.run):join()), "cannot call weft.run")
  local thread
  thread = weft.spawn(function() thread:join() end)
  holds(select(2, thread:join()), "cannot join itself")
end

function host_cases.a_host_runs_frames()
  local frames = 0
  weft.spawn(function()
    for _ = 1, 3 do
      frames = frames + 1
      weft.next_frame()
    end
  end)
  same(weft.run(50), 1)
  same(weft.run(50), 1)
  same(frames, 2)
  same(weft.run(), 0)
  raises("only a spawned thread", weft.next_frame)
end

local function output_of(program)
  local pipe = assert(io.popen(("%s -W -e 'weft = require \"weft\" %s' 2>&1"):format(arg[-1], program)))
  local output = pipe:read("a")
  assert(pipe:close())
  return output
end

function host_cases.closing_the_state_unwinds_parked_threads()
  same(output_of [[
    for _, wait in ipairs { function() weft.sleep(100) end, function() weft.channel():recv() end } do
      weft.spawn(function()
        local _ <close> = setmetatable({}, { __close = function() io.write("unwound ") end })
        wait()
      end)
    end
    weft.run(50)]], "unwound unwound ")
  same(output_of [[weft.spawn(function() weft.channel():recv() end) weft.spawn(os.exit, true, true):join()]], "")
end

function host_cases.an_error_that_nobody_joins_is_a_warning()
  holds(output_of [[weft.spawn(error, "overlooked") weft.run()]], "never joined: overlooked")
end

local passed, failed = 0, 0

local function record(name, ok, message)
  if ok then
    passed = passed + 1
  else
    failed = failed + 1
    print(("FAILED %s: %s"):format(name, message))
  end
end

for name, case in pairs(cases) do
  record(name .. " in the main chunk", xpcall(case, debug.traceback))
  record(name .. " on a thread", weft.spawn(case):join())
end
same(weft.run(), 0)
for name, case in pairs(host_cases) do record(name, xpcall(case, debug.traceback)) end
print(("lua: %d passed, %d failed"):format(passed, failed))
os.exit(failed == 0, true)
