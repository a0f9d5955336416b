// SPDX-License-Identifier: GPL-2.0-or-later
// The ids appear in JSON and as lint rules, so they never change.
#include <algorithm>

#include "core/core.hpp"

namespace sframe {
namespace {

struct Code {
    std::uint32_t number;
    CodeName name;
};

constexpr Code errors[] = {
    {SFRAME_ERR_OK, {"ok", "accepted"}},
    {SFRAME_ERR_NOT_ELF, {"not-elf", "not a 64-bit ELF executable or library"}},
    {SFRAME_ERR_MACHINE, {"elf-machine", "built for another architecture"}},
    {SFRAME_ERR_PROGRAM_HEADERS, {"elf-program-headers", "the program headers are malformed"}},
    {SFRAME_ERR_NO_SEGMENT, {"no-segment", "there is no PT_GNU_SFRAME segment"}},
    {SFRAME_ERR_EMPTY_SEGMENT, {"empty-segment", "the PT_GNU_SFRAME segment is empty"}},
    {SFRAME_ERR_SEGMENT_BOUNDS,
     {"segment-bounds", "the PT_GNU_SFRAME segment lies outside the file"}},
    {SFRAME_ERR_TOO_LARGE, {"too-large", "the table is larger than the limit for one file"}},
    {SFRAME_ERR_UNPARSABLE, {"unparsable", "the file is malformed; 'sframectl gen' says how"}},
    {SFRAME_ERR_PARSER_TIME, {"parser-time", "parsing needs more CPU time than is allowed"}},
    {SFRAME_ERR_PARSER_MEMORY, {"parser-memory", "parsing needs more memory than is allowed"}},
    {SFRAME_ERR_PARSER_CRASHED, {"parser-crashed", "the parser crashed"}},
    {SFRAME_ERR_FOOTER,
     {"unloaded-footer", ".sframe_unwind is damaged, or is from a later release"}},
    {SFRAME_ERR_STALE, {"stale-table", "the code has changed since --fix made its table"}},
    {SFRAME_ERR_READ, {"read-failed", "the file could not be read"}},
    {SFRAME_ERR_NO_MEMORY, {"no-memory", "out of memory"}},
    {SFRAME_ERR_USER_LIMIT, {"user-limit", "the user's tables have reached their limit"}},
    {SFRAME_ERR_TOTAL_LIMIT, {"total-limit", "all tables together have reached their limit"}},
    {SFRAME_ERR_CHANGED, {"file-changed", "the file changed while it was read"}},
    {SFRAME_ERR_GONE, {"file-gone", "it went away before it had been read"}},
    {SFRAME_ERR_NO_PARSER, {"no-parser", "no parser could be started"}},
    {SFRAME_ERR_PARSER_KILLED, {"parser-killed", "the parser was killed"}},
    {SFRAME_ERR_STALLED, {"read-stalled", "its file system does not answer"}},
    {SFRAME_ERR_TRUNCATED, {"header-truncated", "the section is shorter than its header"}},
    {SFRAME_ERR_MAGIC, {"header-magic", "wrong magic number"}},
    {SFRAME_ERR_VERSION, {"header-version", "unknown format version"}},
    {SFRAME_ERR_FLAGS, {"header-flags", "a flag is not defined for this version"}},
    {SFRAME_ERR_ABI, {"header-abi", "the ABI is unknown or is not the file's"}},
    {SFRAME_ERR_FIXED_RA, {"header-fixed-ra", "the fixed return-address offset is not the ABI's"}},
    {SFRAME_ERR_AUX_BOUNDS, {"header-aux-bounds", "the auxiliary header runs past the section"}},
    {SFRAME_ERR_FDE_BOUNDS, {"header-fde-bounds", "the function entries run past the section"}},
    {SFRAME_ERR_FRE_BOUNDS, {"header-fre-bounds", "the row area runs past the section"}},
    {SFRAME_ERR_AREAS_OVERLAP,
     {"header-areas-overlap", "the function entries overlap the row area"}},
    {SFRAME_ERR_ROW_COUNT, {"header-row-count", "the row area cannot hold that many rows"}},
    {SFRAME_ERR_SORTED_FLAG, {"header-not-sorted", "the FDE_SORTED flag is clear"}},
    {SFRAME_ERR_UNSORTED, {"table-unsorted", "the functions are not in address order"}},
    {SFRAME_ERR_SPAN, {"table-span", "the functions span 4 GiB or more"}},
    {SFRAME_ERR_TOO_MANY_RULES, {"table-too-many-rules", "more than 65,535 distinct rules"}},
    {SFRAME_ERR_TOO_MANY_BAD_ROWS,
     {"table-too-many-bad-rows", "bad functions repeat the same rows"}},
    {SFRAME_ERR_FN_DATA_BOUNDS,
     {"function-data-bounds", "the function's data is past the row area"}},
    {SFRAME_ERR_FN_WIDTH, {"function-row-width", "undefined width for row starts"}},
    {SFRAME_ERR_FN_TYPE, {"function-type", "unknown function entry type"}},
    {SFRAME_ERR_FN_REP_SIZE, {"function-repeat-size", "repeating stubs have a size of zero"}},
    {SFRAME_ERR_FN_OUTSIDE_CODE,
     {"function-outside-code", "the function is outside executable code"}},
    {SFRAME_ERR_FN_OVERLAP, {"function-overlap", "the function overlaps the one before it"}},
    {SFRAME_ERR_FN_ROW_COUNT, {"function-row-count", "more rows than the header's total leaves"}},
    {SFRAME_ERR_ROW_BOUNDS, {"row-bounds", "a row runs past the row area"}},
    {SFRAME_ERR_ROW_WIDTH, {"row-word-width", "undefined width for a row's data words"}},
    {SFRAME_ERR_ROW_WORDS, {"row-word-count", "a row has the wrong number of data words"}},
    {SFRAME_ERR_ROW_ORDER, {"row-order", "the rows are not in address order"}},
    {SFRAME_ERR_ROW_OUTSIDE, {"row-outside-function", "a row starts past the end of its function"}},
    {SFRAME_ERR_ROW_RULE, {"row-rule", "a flexible row has an undefined rule"}},
};

constexpr Code ends[] = {
    {SFRAME_END_OUTERMOST, {"outermost", "reached the outermost frame"}},
    {SFRAME_END_DEPTH, {"depth-limit", "reached the depth limit"}},
    {SFRAME_END_NO_RULE, {"no-rule", "no table, and no usable frame pointer"}},
    {SFRAME_END_FAULT, {"stack-unreadable", "the stack could not be read"}},
    {SFRAME_END_NO_PROGRESS, {"no-progress", "the stack loops or runs backwards"}},
    {SFRAME_END_REGISTER, {"register-unknown", "a rule needs a register that is lost"}},
    {SFRAME_END_NULL_RETURN, {"null-return", "the return address is zero"}},
    {SFRAME_END_NOT_CODE, {"not-code", "a rule led to an address that is not code"}},
};
static_assert(std::size(ends) == SFRAME_NR_ENDS);

CodeName name_in(std::span<const Code> codes, std::uint32_t number) {
    const auto found = std::ranges::find(codes, number, &Code::number);
    if (found == codes.end()) {
        return {"unknown", "a code that this version does not know"};
    }
    return found->name;
}

}  // namespace

CodeName error_name(std::uint32_t error) {
    return name_in(errors, error);
}

CodeName end_name(std::uint32_t end) {
    return name_in(ends, end);
}

}  // namespace sframe
