// SPDX-License-Identifier: GPL-2.0-or-later
// A file on tmpfs can be edited through mmap, which changes none of its times. Only its bytes then
// show that its table is for other code.
#pragma once

#include <span>

#include "supply/device.hpp"

namespace sframe::supply {

// 0 if the file cannot be read. It notices accidents: a forger could as well write wrong CFI.
std::uint64_t code_digest(int file, std::span<const Extent> code);

}  // namespace sframe::supply
