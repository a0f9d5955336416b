// SPDX-License-Identifier: GPL-2.0-or-later
// Whether the table is in the file, in one piece, where the kernel looks for it.
#include <algorithm>

#include <fmt/core.h>

#include "elf/loading.hpp"
#include "lint/checks/checks.hpp"
#include "lint/model/purpose.hpp"
#include "lint/model/toolchain.hpp"

namespace sframe::lint {
namespace {

constexpr std::string_view use_one_release =
    "Build every object with `-Wa,--gsframe` and the linker's own binutils release. "
    "`-Wl,--fatal-warnings` makes a mismatch fail the link.";

constexpr LintRule no_sframe{
    "no-sframe",
    Group::packaging,
    Severity::error,
    "the file has code but no SFrame data",
    "The code was built without `-Wa,--gsframe`, or the section was lost. `--gc-sections` "
    "discards it in GNU ld before 2.46, in gold and lld, and in mold before 2.42. `objcopy -R "
    ".sframe` "
    "and `ld --discard-sframe` remove it. `-fno-asynchronous-unwind-tables` and clang's "
    "`-flto` keep it from being made.",
    "Compile with `-Wa,--gsframe` and link with GNU ld. With `--gc-sections`, use "
    "binutils 2.46 or later, or a linker script that has `KEEP(*(.sframe))`.",
    Fault::absent};

constexpr LintRule only_plt{
    "only-plt",
    Group::packaging,
    Severity::error,
    "the table covers only the linker's own stubs",
    "GNU ld drops the SFrame data of objects from another binutils generation, prints "
    "\"error in ...\" and exits 0. What is left is well formed and of no use. So it is "
    "when BOLT has moved all the code.",
    use_one_release,
    Fault::wrong};

constexpr LintRule empty_table{
    "empty-table",
    Group::packaging,
    Severity::error,
    "the table has no functions, though the file has code",
    "An empty table is legal and covers nothing. The linker dropped every input, as under "
    "`only-plt`, or the assembler skipped every function.",
    use_one_release,
    Fault::wrong};

constexpr LintRule concatenated_tables{
    "concatenated-tables",
    Group::packaging,
    Severity::error,
    "the section holds several tables, end to end",
    "gold, lld and mold before 2.42 copy each object's table instead of merging them. Readers see "
    "only the first, and `readelf` does not complain.",
    use_gnu_ld,
    Fault::unmerged};

constexpr LintRule start_encoding{
    "start-encoding",
    Group::packaging,
    Severity::error,
    "function addresses are not encoded as the header says",
    "Assemblers before 2.45 write each address relative to its own field, and count on "
    "GNU ld to rewrite it. Other linkers do not, so every function appears at a wrong "
    "address. The other rules are checked against the intended addresses.",
    use_gnu_ld,
    Fault::unmerged};

constexpr LintRule segment_not_loaded{
    "segment-not-loaded",
    Group::packaging,
    Severity::error,
    "no PT_LOAD segment maps the table at its address",
    "Function addresses count from the table's own, and unwinders inside the process read "
    "the table from memory.",
    "Let the linker script place `.sframe` in a loaded segment, next to `.eh_frame`.",
    Fault::misplaced};

constexpr LintRule segment_mismatch{
    "segment-mismatch",
    Group::packaging,
    Severity::error,
    "the segment and the section disagree",
    "PT_GNU_SFRAME does not start where `.sframe` does, so the kernel reads other bytes "
    "than the tools do, or resolves them to other addresses.",
    check_segments,
    Fault::misplaced};

constexpr LintRule segment_too_long{
    "segment-too-long",
    Group::packaging,
    Severity::note,
    "the segment is longer than the table",
    "GNU ld sizes the segment before it merges the inputs. The excess is zeros or stale "
    "bytes, which the kernel does not read.",
    "None is needed. GNU `strip` trims the segment."};

constexpr LintRule trailing_data{
    "trailing-data",
    Group::packaging,
    Severity::warning,
    "the section has other data after its table",
    "The bytes are neither padding nor a table. The header's lengths may be too small.",
    rebuild,
    Fault::wrong};

constexpr LintRule load_layout{
    "load-layout",
    Group::packaging,
    Severity::warning,
    "some kernels will not start this file",
    "A tool changed its segments after linking, as GNU and LLVM `strip` do to a file that "
    "`--fix --loadable` has repaired. Linux before 5.18 then gives a program the wrong address for "
    "its "
    "headers, and a dynamic loader fails on any kernel.",
    "Run `sframe-lint --fix --loadable` again, after `strip` and `patchelf`."};

constexpr LintRule object_relocation{
    "object-relocation",
    Group::packaging,
    Severity::error,
    "a relocation of unwind data cannot be applied",
    "Each function needs one relocation. `ld -r` before 2.45 leaves extra ones when it "
    "discards a duplicate inline function, and the final link then fails an assertion. Or "
    "a relocation has a type that no assembler uses there, or names no symbol.",
    "Assemble the object again, and link it without `ld -r` or with binutils 2.46 or "
    "later."};

std::string likely_cause(const Binary& binary, const Tables& tables) {
    const ElfFile& elf = binary.elf();
    if (tables.section) {
        return "the section is empty; the linker was given --discard-sframe, or the assembler "
               "skipped every function";
    }
    if (const std::optional<Purpose> purpose = other_purpose(binary)) {
        return fmt::format("it {}", purpose->what);
    }
    if (lost_its_section(elf)) {
        return "only its segment is left; the section was removed after linking, as by objcopy -R";
    }
    if (const std::string_view compiler = compiler_without_sframe(elf); !compiler.empty()) {
        return fmt::format("{} writes none", compiler);
    }
    if (!has_cfi(elf)) {
        return "there is no .eh_frame either; built with -fno-asynchronous-unwind-tables, or by a "
               "compiler that writes no CFI";
    }
    if (binary.is_object()) {
        return "assembled without --gsframe, or the assembler skipped every function";
    }
    if (linker_merges_version_3(elf)) {
        return fmt::format(
            "built without -Wa,--gsframe, or by binutils before 2.46, whose tables {} drops",
            other_linker(elf));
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
        findings.add(concatenated_tables,
                     fmt::format("{} tables lie end to end, because {} does not merge them",
                                 tables.list.size(), linker.empty() ? "the linker" : linker));
    }
    if (!binary.is_object() &&
        std::ranges::any_of(tables.list, &Table::has_undeclared_relative_starts)) {
        findings.add(start_encoding,
                     "function addresses count from their own fields, but the header's flag for "
                     "that is clear");
    }
    if (!tables.list.empty() && tables.refusal.error != SFRAME_ERR_OK) {
        const std::uint64_t size = tables.bytes.size() - tables.end;
        Finding& finding = findings.add(
            trailing_data, fmt::format("the last {} bytes of the section are not a table", size));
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
            segment_mismatch,
            fmt::format("the segment is at address {:#x}, offset {:#x}; the section is at address "
                        "{:#x}, offset {:#x}",
                        segment->address, segment->offset, section->address, section->offset));
    } else if (!is_loaded(elf, *segment, tables.end)) {
        findings.add(segment_not_loaded,
                     fmt::format("no PT_LOAD segment maps the table at {:#x}", segment->address));
    } else if (!tables.list.empty() && segment->file_size > tables.end) {
        const std::uint64_t excess = segment->file_size - tables.end;
        findings
            .add(segment_too_long,
                 fmt::format("the segment is {} bytes longer than the table", excess))
            .bytes = excess;
    }
}

}  // namespace

LintRules packaging_rules() {
    return {&no_sframe,      &only_plt,           &empty_table,      &concatenated_tables,
            &start_encoding, &segment_not_loaded, &segment_mismatch, &segment_too_long,
            &trailing_data,  &object_relocation,  &load_layout};
}

void report_absence(Binary& binary, const Tables& tables, Findings& findings) {
    findings.add(no_sframe, "no SFrame data: " + likely_cause(binary, tables));
}

void report_uselessness(const Binary& binary, const Functions& functions, Findings& findings) {
    if (went_through_bolt(binary.elf()) && !functions.empty()) {
        findings.add(only_plt,
                     "the table covers only PLT entries and the dead copy of the code, "
                     "which BOLT has moved");
    } else if (functions.empty()) {
        findings.add(empty_table, "the table has no functions, so it covers nothing");
    } else {
        findings.add(only_plt,
                     "only PLT entries are left: the linker dropped the objects' tables, "
                     "as it does with another binutils generation's");
    }
}

bool check_relocations(Binary& binary, Findings& findings) {
    binary.eh_frame();
    for (const std::string& problem : binary.relocation_problems()) {
        findings.add(object_relocation, problem);
    }
    return binary.relocation_problems().empty();
}

void check_packaging(Binary& binary, const Tables& tables, Findings& findings) {
    check_section(binary, tables, findings);
    if (!tables.unloaded) {
        check_segment(binary.elf(), tables, findings);
    }
    if (has_misplaced_headers(binary.elf())) {
        findings.add(load_layout,
                     "the program headers are not where a dynamic loader, or Linux "
                     "before 5.18, looks for them");
    } else if (has_unzeroed_bss(binary.elf())) {
        findings.add(load_layout,
                     "Linux before 6.7 does not zero this dynamic loader's .bss, "
                     "since another segment follows it");
    }
}

}  // namespace sframe::lint
