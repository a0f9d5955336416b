// SPDX-License-Identifier: GPL-2.0-or-later
// Rules about how the table is placed in its file, and about the inputs themselves.
#include "lint/rules/rules.hpp"

namespace sframe::lint {
namespace {

constexpr std::string_view use_one_release =
    "Build every object with `-Wa,--gsframe` and the linker's own binutils release. "
    "`-Wl,--fatal-warnings` makes a mismatch fail the link.";
constexpr std::string_view check_segments =
    "Remove the linker script's `PHDRS` entry for it, or the post-link step that moved it.";
constexpr std::string_view copy_again = "Copy or build the file again.";

}  // namespace

RuleGroup packaging_rules() {
    using enum Severity;
    return {
        "Packaging",
        {
            {"no-sframe", error, "the file has code but no SFrame data",
             "The code was built without `-Wa,--gsframe`, or the section was lost. `--gc-sections` "
             "discards it in GNU ld before 2.46 and in gold, lld and mold. `objcopy -R .sframe` "
             "and `ld --discard-sframe` remove it. `-fno-asynchronous-unwind-tables` and clang's "
             "`-flto` keep it from being made.",
             "Compile with `-Wa,--gsframe` and link with GNU ld. With `--gc-sections`, use "
             "binutils 2.46 or later, or a linker script that has `KEEP(*(.sframe))`."},
            {"only-plt", error, "the table covers only the linker's own stubs",
             "GNU ld drops the SFrame data of objects from another binutils generation, prints "
             "\"error in ...\" and exits 0. What is left is well formed and of no use.",
             use_one_release},
            {"empty-table", error, "the table has no functions, though the file has code",
             "An empty table is legal and covers nothing. The linker dropped every input, as under "
             "`only-plt`, or the assembler skipped every function.",
             use_one_release},
            {"concatenated-tables", error, "the section holds several tables, end to end",
             "gold, lld and mold copy each object's table instead of merging them. Readers see "
             "only the first, and `readelf` does not complain.",
             use_gnu_ld},
            {"start-encoding", error, "function addresses are not encoded as the header says",
             "Assemblers before 2.45 write each address relative to its own field, and count on "
             "GNU ld to rewrite it. Other linkers do not, so every function appears at a wrong "
             "address. The other rules are checked against the intended addresses.",
             use_gnu_ld},
            {"no-segment", error, "there is no PT_GNU_SFRAME segment",
             "The kernel finds the table through the program headers. gold, lld and mold make no "
             "such header, and nor does a linker script whose `PHDRS` leaves it out.",
             use_gnu_ld},
            {"empty-segment", error, "the PT_GNU_SFRAME segment is empty",
             "The program header has a size of zero, so the kernel finds no table.",
             check_segments},
            {"segment-bounds", error, "the PT_GNU_SFRAME segment lies outside the file",
             "The file is cut short, or its program header is damaged.", copy_again},
            {"segment-not-loaded", error, "no PT_LOAD segment maps the table at its address",
             "Function addresses count from the table's own, and unwinders inside the process read "
             "the table from memory.",
             "Let the linker script place `.sframe` in a loaded segment, next to `.eh_frame`."},
            {"segment-mismatch", error, "the segment and the section disagree",
             "PT_GNU_SFRAME does not start where `.sframe` does, so the kernel reads other bytes "
             "than the tools do, or resolves them to other addresses.",
             check_segments},
            {"segment-too-long", note, "the segment is longer than the table",
             "GNU ld sizes the segment before it merges the inputs. The excess is zeros or stale "
             "bytes, which the kernel does not read.",
             "None is needed. GNU `strip` trims the segment."},
            {"trailing-data", warning, "the section has other data after its table",
             "The bytes are neither padding nor a table. The header's lengths may be too small.",
             use_gnu_ld},
            {"object-relocation", error, "a relocation of unwind data cannot be applied",
             "Each function needs one relocation. `ld -r` before 2.45 leaves extra ones when it "
             "discards a duplicate inline function, and the final link then fails an assertion. Or "
             "a relocation has a type that no assembler uses there, or names no symbol.",
             "Assemble the object again, and link it without `ld -r` or with binutils 2.46 or "
             "later."},
        }};
}

RuleGroup input_rules() {
    using enum Severity;
    return {
        "Inputs",
        {
            {"debug-file", note, "a separate debug file is skipped",
             "`objcopy --only-keep-debug` keeps the headers and drops the code and the table.",
             "Check the program or library that it belongs to."},
            {"no-code", note, "a file with no code is skipped",
             "It holds only data, or only a compiler's intermediate code for link-time "
             "optimisation.",
             "Check the linked file."},
            {"not-elf", note,
             "an ELF file that is not a 64-bit program, library or object is skipped",
             "SFrame is not defined for 32-bit files or core dumps. This note is for files found "
             "in a directory; naming such a file is an error, with exit status 2.",
             "None is needed."},
            {"elf-machine", note, "a file for another architecture is skipped",
             "Only x86-64 and AArch64 are checked. This note is for files found in a directory; "
             "naming such a file is an error, with exit status 2.",
             "None is needed."},
            {"elf-program-headers", error, "the program headers are malformed",
             "The headers, or an executable segment, lie outside the file. It is probably cut "
             "short.",
             copy_again},
            {"elf-section-headers", warning, "the section headers are malformed",
             "The file is cut short or was rewritten badly. It is checked through its program "
             "headers, as the kernel reads it.",
             copy_again},
            {"unused-waiver", warning, "a waiver matched no finding",
             "The fault is fixed, the waiver is misspelt, or its file was not part of this run.",
             "Delete or correct the waiver. When checking only some files, pass `--ignore "
             "unused-waiver`."},
        }};
}

}  // namespace sframe::lint
