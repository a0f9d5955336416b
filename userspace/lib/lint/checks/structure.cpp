// SPDX-License-Identifier: GPL-2.0-or-later
// Decodes every function and row. Unlike the kernel's loader, it also reads tables that are
// unsorted, concatenated or not yet linked, so that one defect does not hide the next.
#include <algorithm>

#include <fmt/core.h>

#include "base/huge_pages.hpp"
#include "lint/checks/checks.hpp"

namespace sframe::lint {
namespace {

constexpr LintRule count_mismatch{
    "count-mismatch",
    Group::table_structure,
    Severity::error,
    "the header's totals are not the sums of the entries",
    "The functions use fewer rows or bytes than `num_fres` or `fre_len` says. The kernel "
    "accepts the table, but entries have been lost from it.",
    rebuild,
    Fault::wrong};

class TableCheck {
public:
    TableCheck(Binary& binary, const Table& table, Findings& findings)
        : binary_(binary), table_(table), section_(table.section), findings_(findings) {}

    void run(Functions& functions) {
        if (section_.abi != &binary_.arch().abi) {
            refuse(SFRAME_ERR_ABI, offsetof(sframe_header, abi));
            return;
        }
        if (!binary_.is_object() && section_.num_fdes != 0 && !claims_order()) {
            refuse(SFRAME_ERR_SORTED_FLAG, offsetof(sframe_header, flags));
        }
        bool all_sound = true;
        for (std::uint32_t index = 0; index < section_.num_fdes; ++index) {
            Function function{.section = &section_};
            if (sframe_read_function(&section_, index, &function.descriptor, &refusal_) &&
                check_place(function) && check_rows(function)) {
                functions.push_back(function);
                continue;
            }
            all_sound = false;
            if (rows_read_ > 2 * std::uint64_t{section_.num_fres} + section_.num_fdes) {
                refuse(SFRAME_ERR_TOO_MANY_BAD_ROWS, function.descriptor.pos);
                return;
            }
            findings_.add_refusal(refusal_, table_.offset, binary_, function.descriptor);
        }
        if (all_sound) {
            check_totals();
        }
    }

private:
    bool claims_order() const { return (section_.flags & SFRAME_F_SORTED) != 0; }

    // Once for a file, however many of its tables have the defect.
    void refuse(sframe_error error, std::uint64_t offset) {
        sframe_refusal refusal{};
        sframe_refuse(&refusal, error, offset);
        if (!findings_.has(refusal_rule(error))) {
            findings_.add_refusal(refusal, table_.offset);
        }
    }

    bool check_place(const Function& function) {
        const sframe_function& descriptor = function.descriptor;
        if (descriptor.size == 0) {
            return true;
        }
        if (!binary_.is_bare_table() && !binary_.code_holding(function.range())) {
            return sframe_refuse(&refusal_, SFRAME_ERR_FN_OUTSIDE_CODE, descriptor.pos);
        }
        if (descriptor.start < last_start_ && claims_order() && !binary_.is_object()) {
            refuse(SFRAME_ERR_UNSORTED, descriptor.pos);
        }
        last_start_ = descriptor.start;
        return true;
    }

    bool check_rows(Function& function) {
        sframe_function descriptor = function.descriptor;
        if (descriptor.num_rows > section_.num_fres - rows_) {
            return sframe_refuse(&refusal_, SFRAME_ERR_FN_ROW_COUNT, descriptor.pos);
        }
        const std::uint32_t first_row = descriptor.next_row_pos;
        sframe_row row;
        for (std::uint32_t index = 0; index < descriptor.num_rows; ++index) {
            ++rows_read_;
            if (!sframe_read_row(&section_, &descriptor, &row, &refusal_)) {
                return false;
            }
            function.starts_with_row |= row.start == 0;
        }
        rows_ += descriptor.num_rows;
        row_bytes_ += descriptor.next_row_pos - first_row;
        row_bytes_ +=
            section_.version == SFRAME_V3 ? sizeof(sframe_attr_v3) + descriptor.saves_bytes : 0;
        return true;
    }

    void check_totals() {
        if (rows_ != section_.num_fres) {
            report_total("rows", section_.num_fres, rows_, offsetof(sframe_header, num_fres));
        } else if (row_bytes_ < section_.fre_len) {
            report_total("bytes of rows", section_.fre_len, row_bytes_,
                         offsetof(sframe_header, fre_len));
        }
    }

    void report_total(std::string_view unit, std::uint64_t stated, std::uint64_t sum,
                      std::uint64_t field) {
        Finding& finding = findings_.add(
            count_mismatch,
            fmt::format("the header counts {} {}, but the functions have {}", stated, unit, sum));
        finding.table_offset = table_.offset + field;
    }

    Binary& binary_;
    const Table& table_;
    const sframe_section& section_;
    Findings& findings_;
    sframe_refusal refusal_{};
    std::uint64_t last_start_ = 0;
    std::uint64_t rows_ = 0;
    std::uint64_t row_bytes_ = 0;
    std::uint64_t rows_read_ = 0;  // those of bad functions too
};

void remove_overlaps(Binary& binary, const Tables& tables, Functions& functions,
                     Findings& findings) {
    const auto start_of = [](const Function& function) { return function.descriptor.start; };
    if (!std::ranges::is_sorted(functions, {}, start_of)) {
        std::ranges::stable_sort(functions, {}, start_of);
    }
    std::size_t kept = 0;
    for (const Function& function : functions) {
        if (function.descriptor.size == 0) {
            continue;
        }
        if (kept == 0 || function.descriptor.start >= functions[kept - 1].range().end) {
            functions[kept++] = function;
            continue;
        }
        sframe_refusal refusal{};
        sframe_refuse(&refusal, SFRAME_ERR_FN_OVERLAP, function.descriptor.pos);
        findings.add_refusal(refusal, function.section->data - tables.bytes.data(), binary,
                             function.descriptor);
    }
    functions.resize(kept);
}

}  // namespace

LintRules structure_rules() {
    return {&count_mismatch};
}

Functions check_structure(Binary& binary, const Tables& tables, Findings& findings) {
    Functions functions;
    if (tables.list.empty()) {
        findings.add_refusal(tables.refusal);
        return functions;
    }
    reserve_to_fill(functions, tables.list.front().section.num_fdes);
    for (const Table& table : tables.list) {
        TableCheck(binary, table, findings).run(functions);
    }
    remove_overlaps(binary, tables, functions, findings);
    return functions;
}

}  // namespace sframe::lint
