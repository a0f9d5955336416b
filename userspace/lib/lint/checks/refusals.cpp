// SPDX-License-Identifier: GPL-2.0-or-later
// A lint rule for each refusal that a file can cause. Their checks are the core's.
#include "lint/checks/refusals.hpp"

#include <map>

#include "lint/checks/cures.hpp"

namespace sframe::lint {
namespace {

constexpr std::string_view split = "Split the file into smaller libraries.";

using Refusals = std::map<sframe_error, LintRule>;

// The id and the summary come from the core.
Refusals::value_type refusal(sframe_error error, std::string_view cause,
                             std::string_view cure = rebuild, Fault fault = Fault::wrong) {
    const CodeName name = error_name(error);
    const Group group =
        error < SFRAME_FIRST_FUNCTION_ERROR ? Group::table_structure : Group::function_structure;
    return {error, {name.id, group, Severity::error, name.text, cause, cure, fault}};
}

const Refusals& refusals() {
    static const Refusals all{
        {SFRAME_ERR_NO_SEGMENT,
         {"no-segment", Group::packaging, Severity::error, "there is no PT_GNU_SFRAME segment",
          "The kernel finds the table through the program headers. gold, lld and mold make no "
          "such header, and nor does a linker script whose `PHDRS` leaves it out.",
          use_gnu_ld, Fault::misplaced}},
        {SFRAME_ERR_EMPTY_SEGMENT,
         {"empty-segment", Group::packaging, Severity::error, "the PT_GNU_SFRAME segment is empty",
          "The program header has a size of zero, so the kernel finds no table.", check_segments,
          Fault::misplaced}},
        {SFRAME_ERR_SEGMENT_BOUNDS,
         {"segment-bounds", Group::packaging, Severity::error,
          "the PT_GNU_SFRAME segment lies outside the file",
          "The file is cut short, or its program header is damaged.", copy_again}},
        {SFRAME_ERR_STALE,
         {"stale-table", Group::packaging, Severity::error, error_name(SFRAME_ERR_STALE).text,
          "A later tool changed or moved the code, or the section was copied from another file. "
          "The kernel compares a few excerpts of the code, so it can accept a table that this "
          "rule, which checks every byte, does not.",
          "Run `sframe-lint --fix` again, after that tool."}},
        {SFRAME_ERR_FOOTER,
         {"unloaded-footer", Group::packaging, Severity::error, error_name(SFRAME_ERR_FOOTER).text,
          "The section does not end with a footer that this release knows.",
          "Update sframe-lint and the module, or run `sframe-lint --fix` again."}},
        {SFRAME_ERR_NOT_ELF,
         {"not-elf", Group::inputs, Severity::note,
          "an ELF file that is not a 64-bit program, library or object is skipped",
          "SFrame is not defined for 32-bit files or core dumps. This note is for files found "
          "in a directory; naming such a file is an error, with exit status 2.",
          "None is needed."}},
        {SFRAME_ERR_MACHINE,
         {"elf-machine", Group::inputs, Severity::note,
          "a file for another architecture is skipped",
          "Only x86-64 and AArch64 are checked. This note is for files found in a directory; "
          "naming such a file is an error, with exit status 2.",
          "None is needed."}},
        {SFRAME_ERR_PROGRAM_HEADERS,
         {"elf-program-headers", Group::inputs, Severity::error,
          "the program headers are malformed",
          "The headers, or an executable segment, lie outside the file. It is probably cut "
          "short.",
          copy_again}},
        refusal(SFRAME_ERR_TRUNCATED, "A header takes 28 bytes. The data was cut short."),
        refusal(SFRAME_ERR_MAGIC,
                "A table starts with 0xdee2. This one was overwritten, or is not SFrame."),
        refusal(SFRAME_ERR_VERSION,
                "Versions 1, 2 and 3 are known. The table is damaged or from a newer toolchain.",
                "Update sframe-lint and the module, or build with binutils 2.40 to 2.46."),
        refusal(SFRAME_ERR_FLAGS,
                "An unknown flag could change the meaning of every entry. The defined bits are "
                "0x3 in version 1, 0x7 in version 2 and 0x5 in version 3."),
        refusal(SFRAME_ERR_ABI,
                "The ABI byte and the table's byte order must match the ELF header's machine."),
        refusal(SFRAME_ERR_FIXED_RA, "The offset must be -8 on x86-64 and 0 on AArch64."),
        refusal(SFRAME_ERR_AUX_BOUNDS, "The header's `aux_len` is larger than what follows it."),
        refusal(SFRAME_ERR_FDE_BOUNDS,
                "The header's `num_fdes` or `fde_off` is too large, or the data was cut short."),
        refusal(SFRAME_ERR_FRE_BOUNDS,
                "The header's `fre_len` or `fre_off` is too large, or the data was cut short."),
        refusal(SFRAME_ERR_AREAS_OVERLAP,
                "The header's offsets and counts give the same bytes to both areas."),
        refusal(SFRAME_ERR_ROW_COUNT,
                "A row takes at least 2 bytes, so `num_fres` is too large for `fre_len`."),
        refusal(SFRAME_ERR_SORTED_FLAG,
                "The kernel needs the functions in address order. GNU ld sorts them and sets "
                "the flag; gold, lld and mold do neither.",
                use_gnu_ld, Fault::unmerged),
        refusal(SFRAME_ERR_UNSORTED,
                "The header says that they are sorted, so a binary search would miss functions."),
        refusal(SFRAME_ERR_SPAN, "The kernel's table keeps addresses in 32 bits.",
                "Link the executable segments within 4 GiB of each other.", Fault::other),
        refusal(SFRAME_ERR_TOO_MANY_RULES,
                "The kernel's table numbers its rules in 16 bits. Large real libraries have "
                "fewer than a thousand.",
                split, Fault::other),
        refusal(SFRAME_ERR_TOO_MANY_BAD_ROWS,
                "Many entries point at the same damaged rows. Reading stops, to bound its cost."),
        refusal(SFRAME_ERR_TOO_LARGE,
                "The kernel limits the size of one file's section and of its compiled table. "
                "The verdict assumes the module's default limit.",
                "Split the file into smaller libraries, or raise the module's limit.",
                Fault::other),
        refusal(SFRAME_ERR_FN_DATA_BOUNDS, "The entry's data offset is larger than `fre_len`."),
        refusal(SFRAME_ERR_FN_WIDTH, "The entry's info byte must select 1, 2 or 4 bytes."),
        refusal(SFRAME_ERR_FN_TYPE,
                "Version 3 defines default and flexible entries. The extended entries of "
                "generated tables are not valid in `.sframe`."),
        refusal(SFRAME_ERR_FN_REP_SIZE,
                "The rows of a PLT repeat for each stub, so the entry must give a stub's size."),
        refusal(SFRAME_ERR_FN_OUTSIDE_CODE,
                "The entry's address or size is wrong. mold, and lld with `--noinhibit-exec`, "
                "leave an entry at address 0 for each inline function that they discard.",
                "Link without a partial link (`ld -r`)."),
        refusal(SFRAME_ERR_FN_OVERLAP,
                "Two entries claim the same address, and the kernel keeps the first. With `-z "
                "ibtplt` and only one or two imported functions, GNU ld 2.40 lets the entry "
                "for `.plt.sec` run into `.text`.",
                "Use binutils 2.44 or later."),
        refusal(SFRAME_ERR_FN_ROW_COUNT,
                "The functions' row counts add up to more than the header's `num_fres`."),
        refusal(SFRAME_ERR_ROW_BOUNDS, "The function's row count or data offset is too large."),
        refusal(SFRAME_ERR_ROW_WIDTH, "A row's info byte must select words of 1, 2 or 4 bytes."),
        refusal(SFRAME_ERR_ROW_WORDS,
                "A default row has at most 2 words on x86-64 and 3 on AArch64, and in version 1 at "
                "least one. In a flexible row, each control word but zero needs an offset."),
        refusal(SFRAME_ERR_ROW_ORDER,
                "A row applies until the next one starts, so the starts must not descend."),
        refusal(SFRAME_ERR_ROW_OUTSIDE,
                "The row's start, or the size of its function or stub, is wrong."),
        refusal(SFRAME_ERR_ROW_RULE,
                "The CFA must count from a register, and a register's number must be below "
                "65,535."),
    };
    return all;
}

}  // namespace

LintRules refusal_rules() {
    LintRules rules;
    for (const auto& [error, rule] : refusals()) {
        rules.push_back(&rule);
    }
    return rules;
}

const LintRule& refusal_rule(sframe_error error) {
    return refusals().at(error);
}

}  // namespace sframe::lint
