// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/toolchain.hpp"

#include <algorithm>
#include <cstring>

#include "core/file.hpp"
#include "elf/go_table.hpp"
#include "lint/model/object.hpp"

namespace sframe::lint {
namespace {

bool section_has(const ElfFile& elf, std::string_view name, std::string_view text) {
    const Section* section = elf.find_section(name);
    if (!section || !elf.file().contains(section->offset, section->size)) {
        return false;
    }
    const Bytes bytes = elf.contents(*section);
    return !bytes.empty() && memmem(bytes.data(), bytes.size(), text.data(), text.size());
}

}  // namespace

std::string_view other_linker(const ElfFile& elf) {
    if (elf.find_section(".note.gnu.gold-version")) {
        return "gold";
    }
    if (section_has(elf, ".comment", "LLD ")) {
        return "lld";
    }
    return section_has(elf, ".comment", "mold ") ? "mold" : "";
}

std::string_view compiler_without_sframe(const ElfFile& elf) {
    if (is_go_program(elf)) {
        return "Go's toolchain";
    }
    // Older releases do not sign .comment, but each panic message names its source file.
    const bool is_rust = section_has(elf, ".comment", "rustc ") || elf.find_section(".rustc") ||
                         section_has(elf, ".rodata", "library/core/src/panicking.rs") ||
                         section_has(elf, ".rodata", "library/std/src/panicking.rs");
    return is_rust ? "rustc" : "";
}

bool has_clang_code(const ElfFile& elf) {
    return section_has(elf, ".comment", "clang version");
}

bool has_cfi(const ElfFile& elf) {
    return elf.find_section(".eh_frame") || elf.find_segment(PT_GNU_EH_FRAME);
}

bool went_through_bolt(const ElfFile& elf) {
    return elf.find_section(".note.bolt_info") || elf.find_section(bolt_old_code);
}

bool has_unloaded_table(const ElfFile& elf) {
    return find_unloaded(elf.file()).table.size != 0;
}

bool went_through_fix(const ElfFile& elf) {
    if (has_unloaded_table(elf)) {
        return true;
    }
    // Linkers put the table before the writable data.
    const Segment* table = elf.find_segment(SFRAME_SEGMENT_TYPE);
    return table && table->file_size != 0 &&
           std::ranges::none_of(elf.segments(),
                                [&](const Segment& segment) {
                                    return segment.type == PT_LOAD && segment.flags != PF_R &&
                                           segment.address + segment.memory_size > table->address;
                                }) &&
           std::ranges::any_of(elf.segments(), [](const Segment& segment) {
               return segment.type == PT_LOAD && (segment.flags & PF_W) != 0;
           });
}

bool lost_its_section(const ElfFile& elf) {
    return !find_sframe_section(elf) && elf.find_segment(SFRAME_SEGMENT_TYPE);
}

}  // namespace sframe::lint
