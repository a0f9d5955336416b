# SPDX-License-Identifier: GPL-2.0-or-later
# Calls between compiled methods, blocks and C, until it is killed.
def fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)

def mix(names, round)
  names[round % 50] = "key#{fibonacci(round % 7)}".upcase
  [round, 2, 3].map { |each| each + names.size }.sum
end

File.write("started", "")
names = {}
loop { 1000.times { |round| mix(names, round) } }
