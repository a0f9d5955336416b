# SPDX-License-Identifier: GPL-2.0-or-later
import time


def inner():
    return sum(i * i for i in range(2000))


def outer():
    while time.process_time() < 3:
        inner()


outer()
