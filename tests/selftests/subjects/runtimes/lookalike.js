// SPDX-License-Identifier: GPL-2.0-or-later
// The top of the interpreter's stack points to a string, just after bytes that look like a call.
const calls = Buffer.alloc(64, 0xe8);
const strings = Array.from({ length: 100 }, () => calls.latin1Slice());
const last = (a, b, c) => c;

function spin(text) {
    for (let total = 0; ; total = (total + 1) % 1000) {
        last(text, text, text);
    }
}

require("fs").writeFileSync("started", "");
spin(strings[50]);
