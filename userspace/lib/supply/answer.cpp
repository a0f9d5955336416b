// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/answer.hpp"

#include <fmt/core.h>

#include "supply/child.hpp"

namespace sframe::supply {
namespace {

// Fills in the outcome that is expected, and returns the table to supply, which can be empty.
GeneratedTable prepare(const Request& request, const Patience& patience, Outcome& outcome) {
    if (request.has(SFRAME_REQUEST_SUPPLIED)) {
        outcome.result = Result::supplied_before;
        outcome.detail = "has a supplied table already";
        return {};
    }
    const int file = request.has(SFRAME_REQUEST_VDSO) ? the_vdso : request.file.get();
    GeneratedTable table = generate_in_child(file, patience);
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

Outcome answer(const Device& device, const Request& request, std::string path,
               const Patience& patience) {
    Outcome outcome{std::move(path), Result::failed, {}};
    const auto fail = [&](std::string why) {
        outcome.result = Result::failed;
        outcome.detail = std::move(why);
    };

    GeneratedTable table;
    try {
        table = prepare(request, patience, outcome);
    } catch (const Cancelled& error) {
        fail(error.what());
        return outcome;
    } catch (const std::exception& error) {
        fail(error.what());
    }
    try {
        const sframe_supply reply = device.supply(request, as_bytes(table.section), table.address);
        if (outcome.result == Result::supplied && reply.error != SFRAME_ERR_OK) {
            fail(fmt::format("the module refused the table: {}", error_name(reply.error).text));
        }
    } catch (const DeviceError& error) {
        fail(error.what());
    }
    return outcome;
}

}  // namespace sframe::supply
