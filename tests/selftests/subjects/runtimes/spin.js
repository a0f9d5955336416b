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

for (const end = Date.now() + 2000; Date.now() < end;) {
    descend(20);
}
