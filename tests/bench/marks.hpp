// SPDX-License-Identifier: GPL-2.0-or-later
// Long NOPs that no compiler writes, with which a guest signals to footprint.cpp.
#pragma once

#include <cstdint>

namespace bench {

enum class Mark : std::uint8_t { begin = 1, end_stock, end_warm, end_first, report };

inline constexpr std::uint32_t mark_signature = 0x55465300;

template <Mark which>
[[gnu::always_inline]] inline void mark() {
#ifdef __x86_64__
    asm volatile("nopl %c0(%%rax)" : : "i"(mark_signature | std::uint32_t(which)) : "memory");
#endif
}

}  // namespace bench
