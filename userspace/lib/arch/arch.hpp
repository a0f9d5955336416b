// SPDX-License-Identifier: GPL-2.0-or-later
// All that the tools know of an architecture, apart from its instructions; see rules/arch for
// those.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/core.hpp"

namespace sframe {

// A relocation that assemblers use in unwind data.
struct RelocationType {
    std::uint32_t type;
    std::uint8_t width;
    bool relative;
};

// Where loaders look for libraries. All but the last are for glibc's.
struct LibraryPlaces {
    std::int32_t cache_kind;  // marks this architecture's libraries in ld.so.cache
    std::span<const std::string_view> directories;
    std::span<const std::string_view> cpu_levels;  // folders of glibc-hwcaps, the best first
    std::string_view musl_name;                    // as in ld-musl-NAME.so.1
};

// A breakpoint or a uprobe in some code. Both places are offsets in that.
struct Probe {
    std::size_t end;
    std::optional<std::size_t> moved_sp_at = {};  // an instruction that runs with SP lowered
};

// Registers go by their DWARF numbers.
struct Arch {
    std::string_view name;
    const sframe_abi& abi;
    bool module_walks_it;

    std::optional<std::uint16_t> pc;                     // if DWARF expressions can read it
    std::string (*register_name)(std::uint16_t number);  // empty for a number that has none

    std::string_view padding_bytes;  // all that no-ops and traps are made of
    std::string_view system_call;    // the instruction
    // What explains that the code differs from the original at this offset, if a probe does.
    std::optional<Probe> (*probe_at)(Bytes code, Bytes original, std::size_t offset);
    std::span<const RelocationType> relocations;
    LibraryPlaces libraries;

    // No function is made only of such bytes.
    bool is_padding(Bytes code) const {
        return as_text(code).find_first_not_of(padding_bytes) == std::string_view::npos;
    }
};

const Arch& x86_64();
const Arch& arm64(bool big_endian);

// For a 64-bit file. Null if SFrame is not defined for it.
const Arch* find_arch(std::uint16_t elf_machine, bool big_endian);
const Arch& arch_of(const sframe_abi& abi);

// The one that this program runs on. Throws std::runtime_error if it is none of these.
const Arch& host_arch();

}  // namespace sframe
