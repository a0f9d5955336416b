<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Compiled code that calls C, and is called back, for so many rounds or until it is killed.
function fibonacci(int $n): int
{
    return $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2);
}

touch("started");
$names = [];
$rounds = (int) ($argv[1] ?? PHP_INT_MAX);
for ($round = 0; $round < $rounds; $round++) {
    $names[$round % 50] = strtoupper("key" . fibonacci($round % 7));
    $names["sum"] = array_sum(array_map(fn($each) => $each + count($names), [$round, 2.5, 3]));
}
