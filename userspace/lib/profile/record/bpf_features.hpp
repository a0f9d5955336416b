// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the running kernel what its BPF can do, since distributions backport.
#pragma once

namespace sframe::record {

// Before Linux 5.11 a map's key must fit on BPF's stack.
inline constexpr unsigned short_key_bytes = 512;
bool keys_are_short();

// Before Linux 6.1 a program that runs on samples may not use a map that allocates as it grows.
bool maps_can_grow();

}  // namespace sframe::record
