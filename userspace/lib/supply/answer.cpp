// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/answer.hpp"

#include <fmt/core.h>

namespace sframe::supply {
namespace {

// Fills in the outcome that is expected, and returns the table to supply, which can be empty.
GeneratedTable prepare(const Request& request, const Generator& generate, Outcome& outcome) {
    if (!needs_parser(request)) {
        outcome.result = Result::supplied_before;
        outcome.detail = "has a supplied table already";
        return {};
    }
    GeneratedTable table = generate();
    if (table.functions == 0) {
        outcome.result = Result::no_unwind_data;
        outcome.detail = "has no unwind data; frame pointers are used";
        return {};
    }
    if (table.own_table_is_enough && request.header.error == SFRAME_ERR_OK) {
        outcome.result = Result::own_table_kept;
        outcome.detail = "its own table is complete and right";
        return {};
    }
    outcome.result = Result::supplied;
    outcome.detail = fmt::format("supplied {} functions", table.functions);
    return table;
}

}  // namespace

Answer answer(const Device& device, const Request& request, std::string path,
              const Generator& generate, bool can_retry) {
    Answer result{{std::move(path), Result::failed, {}}};
    const auto fail = [&](std::string why) {
        result.outcome.result = Result::failed;
        result.outcome.detail = std::move(why);
    };

    GeneratedTable table;
    sframe_supply supply{};
    try {
        table = prepare(request, generate, result.outcome);
    } catch (const ChildError& error) {
        fail(error.what());
        supply.failure = error.code();
    }
    supply.data = reinterpret_cast<std::uintptr_t>(table.section.data());
    supply.size = table.section.size();
    supply.address = table.address;
    supply.flags = can_retry ? SFRAME_SUPPLY_RETRY : 0;
    try {
        const sframe_supply reply = device.supply(request, supply);
        result.is_open = (reply.flags & SFRAME_SUPPLY_RETRY) != 0;
        // The module knows better why a read failed.
        if (reply.error != supply.failure) {
            fail(fmt::format("{}{}", supply.size != 0 ? "the module refused the table: " : "",
                             error_name(reply.error).text));
        }
    } catch (const DeviceError& error) {
        fail(error.what());
    }
    return result;
}

}  // namespace sframe::supply
