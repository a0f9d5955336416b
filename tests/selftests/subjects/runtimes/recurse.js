// SPDX-License-Identifier: GPL-2.0-or-later
// Twice: stops itself, then calls getppid from 20 frames down. With --always-sparkplug, those
// frames are in JIT code.
function descend(depth) {
    return depth === 0 ? process.ppid : descend(depth - 1) + 1;
}

// Until its inline caches settle, V8 reaches the getter by other paths.
for (let round = 0; round < 10; round++) {
    descend(20);
}
for (let round = 0; round < 2; round++) {
    process.kill(process.pid, 'SIGSTOP');
    descend(20);
}
