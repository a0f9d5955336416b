// SPDX-License-Identifier: GPL-2.0-or-later
function inner() {
    let total = 0;
    for (let i = 0; i < 200000; i++) {
        total = (total * 31 + i) | 0;
    }
    return total;
}

function descend(depth) {
    return depth === 0 ? inner() : descend(depth - 1) + 1;
}

// V8 compiles a function after so many calls, which a slow host might not make in a given time.
for (let round = 0; round < 1500; round++) {
    descend(20);
}
