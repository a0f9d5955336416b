# SPDX-License-Identifier: GPL-2.0-or-later
"""Many short calls, each through a trampoline, until it is killed."""


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


open("started", "w").close()
while True:
    fibonacci(8)
