// SPDX-License-Identifier: GPL-2.0-or-later
// What the tests of steppers need to know about the architecture. A `code` is the word at a PC.
#pragma once

#include <sys/user.h>

#include <cstdint>
#include <vector>

namespace selftest::cpu {

#ifdef __aarch64__

inline std::uint64_t pc(const user_regs_struct& r) {
    return r.pc;
}

inline std::uint64_t sp(const user_regs_struct& r) {
    return r.sp;
}

inline std::vector<std::uint64_t> by_dwarf_numbers(const user_regs_struct& r) {
    std::vector<std::uint64_t> all(std::begin(r.regs), std::end(r.regs));
    all.insert(all.end(), {r.sp, r.pc});
    return all;
}

inline constexpr std::uint32_t system_call = 0xd4000001;

inline bool has_just_called(long number, const user_regs_struct& r, std::uint64_t word_before) {
    return word_before >> 32 == system_call && static_cast<long>(r.regs[8]) == number;
}

// A system call can sleep, and an exclusive load never succeeds if it is stepped.
inline bool can_be_stepped(const user_regs_struct&, std::uint64_t code) {
    return static_cast<std::uint32_t>(code) != system_call && (code & 0x3fc00000) != 0x08400000;
}

inline bool is_return(std::uint64_t code) {
    return (code & 0xfffffc1f) == 0xd65f0000;
}

#else

inline std::uint64_t pc(const user_regs_struct& r) {
    return r.rip;
}

inline std::uint64_t sp(const user_regs_struct& r) {
    return r.rsp;
}

inline std::vector<std::uint64_t> by_dwarf_numbers(const user_regs_struct& r) {
    return {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
            r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
}

inline bool has_just_called(long number, const user_regs_struct& r, std::uint64_t) {
    return static_cast<long>(r.orig_rax) == number;
}

// A system call can sleep. pushf would save the trap flag, which would come back afterwards.
inline bool can_be_stepped(const user_regs_struct& r, std::uint64_t code) {
    return (code & 0xffff) != 0x050f && static_cast<long>(r.orig_rax) < 0 && (code & 0xff) != 0x9c;
}

inline bool is_return(std::uint64_t code) {
    return (code & 0xfe) == 0xc2;
}

#endif

}  // namespace selftest::cpu
