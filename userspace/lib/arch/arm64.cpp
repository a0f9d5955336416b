// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>

#include <fmt/core.h>

#include "arch/arch.hpp"

namespace sframe {
namespace {

std::string arm64_register_name(std::uint16_t number) {
    if (number < SFRAME_AARCH64_SP) {
        return fmt::format("x{}", number);
    }
    return number == SFRAME_AARCH64_SP ? "sp" : "";
}

std::optional<Probe> arm64_probe_at(Bytes code, Bytes, std::size_t offset) {
    constexpr std::size_t instruction_bytes = 4;
    const Bytes word = code.subspan(offset - offset % instruction_bytes);
    const bool is_brk = word.size() >= instruction_bytes && word[3] == 0xd4 &&
                        (word[2] & 0xe0) == 0x20 && (word[0] & 0x1f) == 0;
    return is_brk ? std::optional(Probe{(offset | (instruction_bytes - 1)) + 1}) : std::nullopt;
}

Arch describe_arm64(std::string_view name, std::uint8_t abi) {
    using namespace std::string_view_literals;
    static constexpr RelocationType relocations[] = {
        {R_AARCH64_ABS32, 4, false},
        {R_AARCH64_ABS64, 8, false},
        {R_AARCH64_PREL32, 4, true},
        {R_AARCH64_PREL64, 8, true},
    };
    static constexpr std::string_view directories[] = {
        "/lib/aarch64-linux-gnu",
        "/usr/lib/aarch64-linux-gnu",
        "/lib64",
        "/usr/lib64",
        "/lib",
        "/usr/lib",
    };
    return {
        .name = name,
        .abi = *sframe_abi_by_id(abi),
        .module_walks_it = abi == SFRAME_ABI_AARCH64_LE,
        .pc = std::nullopt,
        .register_name = arm64_register_name,
        .padding_bytes = "\x00\x03\x1f\x20\xd5"sv,
        .system_call = "\x01\x00\x00\xd4"sv,
        .probe_at = arm64_probe_at,
        .relocations = relocations,
        .libraries = {.cache_kind = 0xa03,
                      .directories = directories,
                      .cpu_levels = {},
                      .musl_name = abi == SFRAME_ABI_AARCH64_BE ? "aarch64_be" : "aarch64"},
    };
}

}  // namespace

const Arch& arm64(bool big_endian) {
    static const Arch big = describe_arm64("AArch64 big-endian", SFRAME_ABI_AARCH64_BE);
    static const Arch little = describe_arm64("AArch64 little-endian", SFRAME_ABI_AARCH64_LE);
    return big_endian ? big : little;
}

}  // namespace sframe
