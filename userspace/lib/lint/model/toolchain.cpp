// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/toolchain.hpp"

#include <algorithm>
#include <cstring>

#include "core/file.hpp"
#include "elf/go_table.hpp"
#include "lint/model/object.hpp"

namespace sframe::lint {
namespace {

// What follows `text` in the section, if that has it.
std::optional<std::string_view> after(const ElfFile& elf, std::string_view name,
                                      std::string_view text) {
    const Section* section = elf.find_section(name);
    if (!section || !elf.file().contains(section->offset, section->size)) {
        return std::nullopt;
    }
    const std::string_view all = as_text(elf.contents(*section));
    const auto* found = static_cast<const char*>(
        all.empty() ? nullptr : memmem(all.data(), all.size(), text.data(), text.size()));
    return found ? std::optional(all.substr(found - all.data() + text.size())) : std::nullopt;
}

bool section_has(const ElfFile& elf, std::string_view name, std::string_view text) {
    return after(elf, name, text).has_value();
}

}  // namespace

std::string_view other_linker(const ElfFile& elf) {
    if (elf.find_section(".note.gnu.gold-version")) {
        return "gold";
    }
    if (section_has(elf, ".comment", "LLD ")) {
        return "lld";
    }
    if (section_has(elf, ".comment", "Linker: Wild")) {
        return "wild";
    }
    return section_has(elf, ".comment", "mold ") ? "mold" : "";
}

bool linker_merges_version_3(const ElfFile& elf) {
    const std::string_view rest = after(elf, ".comment", "mold ").value_or("");
    const std::string version(rest.substr(0, rest.find_first_not_of("0123456789.")));
    return strverscmp(version.c_str(), "2.42") >= 0 || other_linker(elf) == "wild";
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
