// SPDX-License-Identifier: GPL-2.0-or-later
use std::time::{Duration, Instant};

#[inline(never)]
fn inner(seed: u64) -> u64 {
    (0..1_000_000).fold(seed, |value, i| value.rotate_left(5).wrapping_mul(31) ^ i)
}

#[inline(never)]
fn outer() -> u64 {
    let start = Instant::now();
    let mut value = 1;
    while start.elapsed() < Duration::from_secs(1) {
        value = inner(value);
    }
    value
}

fn main() {
    println!("{}", outer());
}
