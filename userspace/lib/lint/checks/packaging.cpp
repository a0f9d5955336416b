// SPDX-License-Identifier: GPL-2.0-or-later
// Whether the table is in the file, in one piece, where the kernel looks for it.
#include <algorithm>

#include <fmt/core.h>

#include "lint/checks/checks.hpp"

namespace sframe::lint {
namespace {

// Empty for GNU ld, which leaves no mark.
std::string_view other_linker(const ElfFile& elf) {
    if (elf.find_section(".note.gnu.gold-version")) {
        return "gold";
    }
    const Section* section = elf.find_section(".comment");
    const std::string_view comment = section ? as_text(elf.contents(*section)) : "";
    if (comment.find("LLD ") != std::string_view::npos) {
        return "lld";
    }
    return comment.find("mold ") != std::string_view::npos ? "mold" : "";
}

std::string likely_cause(const Binary& binary, const Tables& tables) {
    const ElfFile& elf = binary.elf();
    if (tables.section) {
        return "the section is empty; the linker was given --discard-sframe, or the assembler "
               "skipped every function";
    }
    if (elf.find_segment(SFRAME_SEGMENT_TYPE)) {
        return "only its segment is left; the section was removed after linking, as by objcopy -R";
    }
    if (!elf.find_section(".eh_frame") && !elf.find_segment(PT_GNU_EH_FRAME)) {
        return "there is no .eh_frame either; built with -fno-asynchronous-unwind-tables, or by a "
               "compiler that writes no CFI";
    }
    if (binary.is_object()) {
        return "assembled without --gsframe, or the assembler skipped every function";
    }
    if (const std::string_view linker = other_linker(elf); !linker.empty()) {
        return fmt::format("built without -Wa,--gsframe, or {} dropped it under --gc-sections",
                           linker);
    }
    return "built without -Wa,--gsframe, or linked with --gc-sections by GNU ld before 2.46";
}

void check_section(const Binary& binary, const Tables& tables, Findings& findings) {
    if (tables.list.size() > 1) {
        const std::string_view linker = other_linker(binary.elf());
        findings.add("concatenated-tables",
                     fmt::format("{} tables lie end to end, because {} does not merge them",
                                 tables.list.size(), linker.empty() ? "the linker" : linker));
    }
    if (!binary.is_object() &&
        std::ranges::any_of(tables.list, &Table::has_undeclared_relative_starts)) {
        findings.add("start-encoding",
                     "function addresses count from their own fields, but the header's flag for "
                     "that is clear");
    }
    if (!tables.list.empty() && tables.refusal.error != SFRAME_ERR_OK) {
        const std::uint64_t size = tables.bytes.size() - tables.end;
        Finding& finding = findings.add(
            "trailing-data", fmt::format("the last {} bytes of the section are not a table", size));
        finding.table_offset = tables.end;
        finding.bytes = size;
    }
}

bool is_loaded(const ElfFile& elf, const Segment& segment, std::uint64_t length) {
    const Segment* load = elf.load_segment_at(segment.address);
    return load && sframe_fits(segment.address - load->address, length, load->file_size) &&
           segment.address - load->address == segment.offset - load->offset;
}

// A segment that is missing, empty or outside the file is the core's to refuse.
void check_segment(const ElfFile& elf, const Tables& tables, Findings& findings) {
    const Segment* segment = elf.find_segment(SFRAME_SEGMENT_TYPE);
    if (!segment || segment->file_size == 0 ||
        !elf.file().contains(segment->offset, segment->file_size)) {
        return;
    }
    const Section* section = tables.section;
    if (section && (section->offset != segment->offset || section->address != segment->address)) {
        findings.add(
            "segment-mismatch",
            fmt::format("the segment is at address {:#x}, offset {:#x}; the section is at address "
                        "{:#x}, offset {:#x}",
                        segment->address, segment->offset, section->address, section->offset));
    } else if (!is_loaded(elf, *segment, tables.end)) {
        findings.add("segment-not-loaded",
                     fmt::format("no PT_LOAD segment maps the table at {:#x}", segment->address));
    } else if (!tables.list.empty() && segment->file_size > tables.end) {
        const std::uint64_t excess = segment->file_size - tables.end;
        findings
            .add("segment-too-long",
                 fmt::format("the segment is {} bytes longer than the table", excess))
            .bytes = excess;
    }
}

}  // namespace

void report_absence(Binary& binary, const Tables& tables, Findings& findings) {
    findings.add("no-sframe", "no SFrame data: " + likely_cause(binary, tables));
}

void check_packaging(Binary& binary, const Tables& tables, Findings& findings) {
    check_section(binary, tables, findings);
    check_segment(binary.elf(), tables, findings);
}

}  // namespace sframe::lint
