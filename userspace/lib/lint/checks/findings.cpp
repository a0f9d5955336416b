// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/checks/findings.hpp"

#include <fmt/core.h>

namespace sframe::lint {
namespace {

std::string refusal_message(const sframe_refusal& refusal, std::uint64_t offset) {
    const bool in_table = refusal.error >= SFRAME_FIRST_TABLE_ERROR;
    const std::string_view text = error_name(refusal.error).text;
    if (!in_table && offset == 0) {
        return std::string(text);
    }
    return fmt::format("{} (byte {:#x} of {})", text, offset, in_table ? ".sframe" : "the file");
}

}  // namespace

Finding& Findings::add(const LintRule& rule, std::string message) {
    fired_.insert(&rule);
    Finding& finding = is_enabled(rule) ? list_.emplace_back() : discarded_;
    finding.rule = &rule;
    finding.message = std::move(message);
    return finding;
}

Finding& Findings::add_at(const LintRule& rule, std::string message, Binary& binary,
                          std::uint64_t address, std::uint64_t function) {
    Finding& finding = add(rule, std::move(message));
    if (&finding != &discarded_) {
        finding.location = binary.locate(address, function);
        finding.location->source = binary.source_line(address);
    }
    return finding;
}

void Findings::add_refusal(const sframe_refusal& refusal, std::uint64_t table_offset) {
    const std::uint64_t offset = table_offset + refusal.offset;
    Finding& finding = add(refusal_rule(refusal.error), refusal_message(refusal, offset));
    if (refusal.error >= SFRAME_FIRST_TABLE_ERROR) {
        finding.table_offset = offset;
    }
}

void Findings::add_refusal(const sframe_refusal& refusal, std::uint64_t table_offset,
                           Binary& binary, const sframe_function& function) {
    const std::uint64_t offset = table_offset + refusal.offset;
    bad_functions_.insert(table_offset + function.pos);
    Finding& finding = add_at(refusal_rule(refusal.error), refusal_message(refusal, offset), binary,
                              function.start, function.start);
    finding.table_offset = offset;
}

}  // namespace sframe::lint
