// SPDX-License-Identifier: GPL-2.0-or-later
// A fault of the guest's CPU would look like a crash that the module caused.
#include <cpuid.h>
#include <gtest/gtest.h>

#include <cstdint>

namespace selftest {
namespace {

bool has_cmpxchg16b() {
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    __cpuid(1, eax, ebx, ecx, edx);
    return (ecx & bit_CMPXCHG16B) != 0;
}

// popf stands for the return from an interrupt. The stack is used below the red zone.
std::uint64_t flags_after_cmpxchg16b(std::uint64_t earlier_operand) {
    alignas(16) static std::uint64_t pair[2];
    std::uint64_t flags = 0;
    asm volatile(
        "lea -128(%%rsp), %%rsp; pushf; popf; add %[operand], %[flags]; cmpxchg16b %[pair];"
        "pushf; pop %[flags]; lea 128(%%rsp), %%rsp"
        : [flags] "+&r"(flags), [pair] "+m"(pair)
        : [operand] "r"(earlier_operand)
        : "rax", "rdx", "cc");
    return flags;
}

TEST(Emulator, OffersNoCmpxchg16bThatCorruptsTheFlags) {
    constexpr std::uint64_t reserved_flags = 0xffc00000;
    EXPECT_FALSE(has_cmpxchg16b() &&
                 (flags_after_cmpxchg16b(reserved_flags) & reserved_flags) != 0);
}

}  // namespace
}  // namespace selftest
