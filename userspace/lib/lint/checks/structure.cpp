// SPDX-License-Identifier: GPL-2.0-or-later
// Decodes every entry and row. Unlike the kernel's loader, it also reads tables that are unsorted,
// concatenated or not yet linked, so that one defect does not hide the next.
#include <algorithm>

#include <fmt/core.h>

#include "lint/checks/checks.hpp"

namespace sframe::lint {
namespace {

class TableCheck {
public:
    TableCheck(Binary& binary, const Table& table, Findings& findings)
        : binary_(binary), table_(table), section_(table.section), findings_(findings) {}

    void run(Functions& functions) {
        if (section_.abi != binary_.abi()) {
            refuse(SFRAME_ERR_ABI, offsetof(sframe_header, abi));
            return;
        }
        if (!binary_.is_object() && section_.num_fdes != 0 && !claims_order()) {
            refuse(SFRAME_ERR_SORTED_FLAG, offsetof(sframe_header, flags));
        }
        bool all_sound = true;
        for (std::uint32_t index = 0; index < section_.num_fdes; ++index) {
            Function function{.section = &section_};
            if (sframe_read_function(&section_, index, &function.entry, &refusal_) &&
                check_place(function) && check_rows(function.entry)) {
                functions.push_back(function);
                continue;
            }
            all_sound = false;
            if (rows_read_ > 2 * std::uint64_t{section_.num_fres} + section_.num_fdes) {
                refuse(SFRAME_ERR_TOO_MANY_BAD_ROWS, function.entry.pos);
                return;
            }
            findings_.add_refusal(refusal_, table_.offset, binary_, function.entry);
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
        if (!findings_.has(error_name(error).id)) {
            findings_.add_refusal(refusal, table_.offset);
        }
    }

    bool check_place(const Function& function) {
        const sframe_function& entry = function.entry;
        if (entry.size == 0) {
            return true;
        }
        if (!binary_.code_holding(function.range())) {
            return sframe_refuse(&refusal_, SFRAME_ERR_FN_OUTSIDE_CODE, entry.pos);
        }
        if (entry.start < last_start_ && claims_order() && !binary_.is_object()) {
            refuse(SFRAME_ERR_UNSORTED, entry.pos);
        }
        last_start_ = entry.start;
        return true;
    }

    bool check_rows(sframe_function entry) {
        if (entry.num_rows > section_.num_fres - rows_) {
            return sframe_refuse(&refusal_, SFRAME_ERR_FN_ROW_COUNT, entry.pos);
        }
        const std::uint32_t first_row = entry.next_row_pos;
        sframe_row row;
        for (std::uint32_t index = 0; index < entry.num_rows; ++index) {
            ++rows_read_;
            if (!sframe_read_row(&section_, &entry, &row, &refusal_)) {
                return false;
            }
        }
        rows_ += entry.num_rows;
        row_bytes_ += entry.next_row_pos - first_row;
        row_bytes_ += section_.version == SFRAME_V3 ? sizeof(sframe_attr_v3) : 0;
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
            "count-mismatch",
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
    const auto start_of = [](const Function& function) { return function.entry.start; };
    if (!std::ranges::is_sorted(functions, {}, start_of)) {
        std::ranges::stable_sort(functions, {}, start_of);
    }
    std::size_t kept = 0;
    for (const Function& function : functions) {
        if (function.entry.size == 0) {
            continue;
        }
        if (kept == 0 || function.entry.start >= functions[kept - 1].range().end) {
            functions[kept++] = function;
            continue;
        }
        sframe_refusal refusal{};
        sframe_refuse(&refusal, SFRAME_ERR_FN_OVERLAP, function.entry.pos);
        findings.add_refusal(refusal, function.section->data - tables.bytes.data(), binary,
                           function.entry);
    }
    functions.resize(kept);
}

}  // namespace

Functions check_structure(Binary& binary, const Tables& tables, Findings& findings) {
    Functions functions;
    if (tables.list.empty()) {
        findings.add_refusal(tables.refusal);
        return functions;
    }
    functions.reserve(tables.list.front().section.num_fdes);
    for (const Table& table : tables.list) {
        TableCheck(binary, table, findings).run(functions);
    }
    remove_overlaps(binary, tables, functions, findings);
    return functions;
}

}  // namespace sframe::lint
