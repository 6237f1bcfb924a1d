-- Makes wrk fail unless there were answers, and each came from a task on a weft carrier.
local threads = {}
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function response(status, _, body)
  if status ~= 200 or not body:find("weft-carrier-", 1, true) then
    wrong = wrong + 1
  end
end

function done(summary)
  local failed = 0
  for _, count in pairs(summary.errors) do
    failed = failed + count
  end
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("wrong")
  end
  print(summary.requests .. " answers, " .. failed .. " wrong or failed")
  if summary.requests == 0 or failed > 0 then
    os.exit(1)
  end
end
