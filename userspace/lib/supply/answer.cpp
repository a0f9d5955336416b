// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/answer.hpp"

#include <fmt/core.h>

namespace sframe::supply {
namespace {

// Fills in the outcome that is expected, and returns the table to supply, which can be empty.
GeneratedTable prepare(const StandIn& stand_in, const Generator& generate, Outcome& outcome) {
    if (!needs_parser(stand_in)) {
        outcome.result = Result::supplied_before;
        outcome.detail = "has a supplied table already";
        return {};
    }
    GeneratedTable table = generate();
    if (table.functions == 0) {
        outcome.result = Result::no_unwind_data;
        outcome.detail = "has no unwind data; frame pointers are used";
        table.section.clear();
        return table;
    }
    if (table.own_table_is_enough && stand_in.file.source == SFRAME_SOURCE_FILE) {
        outcome.result = Result::own_table_kept;
        outcome.detail = "its own table is complete and right";
        table.section.clear();
        return table;
    }
    outcome.result = Result::supplied;
    outcome.detail = fmt::format("supplied {} functions", table.functions);
    return table;
}

}  // namespace

Answer answer(const Device& device, const StandIn& stand_in, const Generator& generate,
              std::span<const uid_t> payers, std::uint32_t flags) {
    Answer result{{path_of(stand_in.file), Result::failed, {}}};
    const auto fail = [&](sframe_error error, std::string why) {
        result.error = error;
        result.outcome.result = Result::failed;
        result.outcome.detail = std::move(why);
    };

    GeneratedTable table;
    try {
        table = prepare(stand_in, generate, result.outcome);
    } catch (const ChildError& error) {
        fail(error.code(), error.what());
    }
    sframe_answer sent{};
    sent.flags = flags;
    sent.error = result.error;
    sent.data = reinterpret_cast<std::uintptr_t>(table.section.data());
    sent.size = table.section.size();
    sent.address = table.address;
    sent.digest = table.digest;
    sent.runtime = table.runtime;
    try {
        auto verdict = SFRAME_ERR_USER_LIMIT;
        for (; verdict == SFRAME_ERR_USER_LIMIT && !payers.empty(); payers = payers.subspan(1)) {
            sent.payer = payers.front();
            verdict = static_cast<sframe_error>(device.answer(stand_in, sent).error);
        }
        // The module knows better why a read failed.
        if (verdict != result.error) {
            fail(verdict,
                 fmt::format("{}{}", sent.size != 0 ? "the module refused the table: " : "",
                             error_name(verdict).text));
        }
    } catch (const DeviceError& error) {
        fail(SFRAME_ERR_NO_MEMORY, error.what());
    }
    return result;
}

}  // namespace sframe::supply
