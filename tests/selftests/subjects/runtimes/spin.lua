-- SPDX-License-Identifier: GPL-2.0-or-later
local total = 0
while os.clock() < 1 do
    for i = 1, 1000000 do
        total = total + i % 7
    end
end
