-- SPDX-License-Identifier: GPL-2.0-or-later
-- Traces with side exits and calls to C, in a coroutine, until it is killed.
local function fibonacci(n)
    return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

io.open("started", "w"):close()
coroutine.wrap(function()
    local names = {}
    while true do
        for i = 1, 1000 do
            names[i % 50] = "key" .. fibonacci(i % 6) .. math.floor(math.sin(i) * 9)
        end
    end
end)()
