// SPDX-License-Identifier: GPL-2.0-or-later
#include "jit/php.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "elf/dynamic.hpp"
#include "elf/symbols.hpp"
#include "jit/steppers/runtimes.h"

namespace sframe::jit {
namespace {

constexpr std::uint64_t slot_bytes = 8;

// The function passes the JIT's buffer and its size to mprotect(), from two private variables.
// Returns the one that `load` reads, or 0.
std::uint64_t find_variable(const ElfFile& elf, std::uint64_t function, std::string_view load) {
    constexpr std::size_t max_function_bytes = 64;
    const std::size_t at = as_text(elf.bytes_at(function, max_function_bytes)).find(load);
    if (at == std::string_view::npos) {
        return 0;
    }
    const std::uint64_t operand = function + at + load.size();
    const auto distance =
        static_cast<std::int32_t>(elf.number(elf.bytes_at(operand, sizeof(std::int32_t))));
    return operand + sizeof(distance) + distance;
}

// The word that the loader fills with a symbol's address, or 0.
std::uint64_t find_slot(const ElfFile& elf, std::string_view name) {
    const Section* relocations = elf.find_section(".rela.dyn");
    const Section* symbols = elf.find_section(".dynsym");
    const Section* strings = elf.find_section(".dynstr");
    if (relocations == nullptr || symbols == nullptr || strings == nullptr) {
        return 0;
    }
    const SymbolTable table(elf, symbols->index);
    Elf_Data* data = elf_getdata(elf_getscn(elf.handle(), relocations->index), nullptr);
    GElf_Rela relocation{};
    for (int index = 0; gelf_getrela(data, index, &relocation) != nullptr; index++) {
        const auto entry = table.at(GELF_R_SYM(relocation.r_info));
        if (GELF_R_TYPE(relocation.r_info) == R_X86_64_GLOB_DAT && entry &&
            string_at(elf.contents(*strings), entry->symbol.st_name) == name) {
            return relocation.r_offset;
        }
    }
    return 0;
}

}  // namespace

void describe_php(const ElfFile& elf, std::uint64_t protect, sframe_runtime& runtime) {
    // The build of 8.2 without threads. Others give the JIT's code a frame of its own.
    constexpr std::string_view tested_build = "API420220829,NTS";
    const Section* strings = elf.find_section(".rodata");
    const Segment* code = elf.load_segment_at(protect);
    if (elf.machine() != EM_X86_64 || strings == nullptr || code == nullptr ||
        as_text(elf.contents(*strings)).find(tested_build) == std::string_view::npos) {
        return;
    }
    // In the order of enum php_detail.
    const std::array addresses{find_variable(elf, protect, "\x48\x8b\x3d"),
                               find_variable(elf, protect, "\x48\x8b\x35"),
                               find_slot(elf, "execute_ex")};
    const std::uint64_t lowest = std::ranges::min(addresses);
    runtime.position = lowest - (code->address - code->offset);
    std::ranges::transform(addresses, runtime.details,
                           [&](std::uint64_t address) { return (address - lowest) / slot_bytes; });
    runtime.has_stepper = lowest != 0 && std::in_range<std::uint16_t>(
                                             (std::ranges::max(addresses) - lowest) / slot_bytes);
}

}  // namespace sframe::jit
