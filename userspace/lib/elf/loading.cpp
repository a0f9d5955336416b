// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/loading.hpp"

#include <algorithm>

#include "elf/dynamic.hpp"
#include "elf/symbols.hpp"

namespace sframe {
namespace {

bool stands_alone(const ElfFile& elf) {
    return elf.entry() != 0 && !elf.find_segment(PT_INTERP) && read_dynamic(elf).needed.empty();
}

}  // namespace

// Each exports the function on which debuggers wait for libraries.
bool is_interpreter(const ElfFile& elf) {
    return elf.type() == ET_DYN && stands_alone(elf) &&
           std::ranges::any_of(exported_functions(elf), [](const Symbol& symbol) {
               return symbol.name == "_dl_debug_state";
           });
}

// UPX writes no section headers, and puts its mark after the program headers.
bool is_packed(const ElfFile& elf) {
    constexpr std::size_t headers_bytes = 1024;
    return elf.sections().empty() &&
           elf.file().head(headers_bytes).find("UPX!") != std::string::npos;
}

bool has_misplaced_headers(const ElfFile& elf) {
    const Segment* first = elf.find_segment(PT_LOAD);
    const std::uint64_t offset = elf.program_headers_offset();
    const std::optional<std::uint64_t> address = elf.address_of_offset(offset);
    return address && *address - offset != first->address - first->offset &&
           (elf.find_segment(PT_INTERP) || stands_alone(elf));
}

bool has_unzeroed_bss(const ElfFile& elf) {
    bool follows_bss = false;
    for (const Segment& segment : elf.segments()) {
        if (segment.type != PT_LOAD) {
            continue;
        }
        if (follows_bss) {
            return is_interpreter(elf);
        }
        follows_bss = segment.memory_size > segment.file_size;
    }
    return false;
}

}  // namespace sframe
