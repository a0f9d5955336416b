// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>

#include <array>

#include <fmt/core.h>

#include "arch/arch.hpp"

namespace sframe {
namespace {

std::string x86_64_register_name(std::uint16_t number) {
    constexpr std::array general{"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                 "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
    constexpr std::size_t xmm_registers = 16;
    if (number < general.size()) {
        return general.at(number);
    }
    const std::size_t xmm = number - general.size();
    return xmm < xmm_registers ? fmt::format("xmm{}", xmm) : "";
}

// The kernel turns a probe on a long no-op into a call, by way of a breakpoint, and can leave the
// call's last bytes when it takes the probe away.
std::optional<Probe> x86_64_probe_at(Bytes code, Bytes original, std::size_t offset) {
    using namespace std::string_view_literals;
    constexpr std::uint8_t breakpoint = 0xcc, call = 0xe8;
    constexpr std::size_t call_bytes = 5;
    constexpr std::string_view skip_red_zone = "\x48\x8d\x64\x24\x80";  // lea -128(%rsp), %rsp
    for (const std::string_view nop : {"\x66\x2e\x0f\x1f\x84\0\0\0\0\0"sv,
                                       "\x66\x66\x0f\x1f\x84\0\0\0\0\0"sv, "\x0f\x1f\x44\0\0"sv}) {
        const std::size_t first = offset - std::min(offset, nop.size() - 1);
        const std::size_t found =
            as_text(original).substr(first, offset - first + nop.size()).find(nop);
        if (found == std::string_view::npos) {
            continue;
        }
        const std::size_t start = first + found;
        const std::string_view now = as_text(code).substr(start, nop.size());
        const Probe probe{start + nop.size()};
        if (code[probe.end - call_bytes] == call && now.starts_with(skip_red_zone)) {
            return Probe{probe.end, probe.end - call_bytes};
        }
        if (code[start] == breakpoint ||
            (nop.size() == call_bytes ? code[start] == call
                                      : now.starts_with(nop.substr(0, call_bytes)))) {
            return probe;
        }
    }
    return code[offset] == breakpoint ? std::optional(Probe{offset + 1}) : std::nullopt;
}

}  // namespace

const Arch& x86_64() {
    using namespace std::string_view_literals;
    static constexpr RelocationType relocations[] = {
        {R_X86_64_32, 4, false},  {R_X86_64_32S, 4, false},  {R_X86_64_64, 8, false},
        {R_X86_64_PC32, 4, true}, {R_X86_64_PLT32, 4, true}, {R_X86_64_PC64, 8, true},
    };
    static constexpr std::string_view directories[] = {
        "/lib/x86_64-linux-gnu",
        "/usr/lib/x86_64-linux-gnu",
        "/lib64",
        "/usr/lib64",
        "/lib",
        "/usr/lib",
    };
    static constexpr std::string_view cpu_levels[] = {"x86-64-v4", "x86-64-v3", "x86-64-v2"};
    static const Arch arch{
        .name = "x86-64",
        .abi = *sframe_abi_by_id(SFRAME_ABI_AMD64),
        .module_walks_it = true,
        .pc = SFRAME_AMD64_RA,
        .register_name = x86_64_register_name,
        .padding_bytes = "\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc"sv,
        .system_call = "\x0f\x05"sv,
        .probe_at = x86_64_probe_at,
        .relocations = relocations,
        .libraries = {.cache_kind = 0x303,
                      .directories = directories,
                      .cpu_levels = cpu_levels,
                      .musl_name = "x86_64"},
    };
    return arch;
}

}  // namespace sframe
