// SPDX-License-Identifier: GPL-2.0-or-later
// Calls of many kinds, and no exception, until it is killed.
const fibonacci = n => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
const sum = (...all) => all.reduce((total, each) => total + each, 0);
const shapes = [1, 2, 3, 4, 5].map(n => ({ ["side" + n]: n, area(scale) { return scale * n; } }));
const table = new Map();

require("fs").writeFileSync("started", "");
for (let round = 0; ; round = (round + 1) % 1000000) {
    const key = "key" + (round % 50);
    table.set(key, [round, fibonacci(round % 6), shapes[round % 5].area(0.5)].sort((a, b) => a - b));
    sum(...table.get(key), /y(\d+)/.exec(key)[1].length, JSON.stringify(round).length);
}
