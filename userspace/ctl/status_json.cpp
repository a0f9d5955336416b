// SPDX-License-Identifier: GPL-2.0-or-later
// The fields are documented in sframectl(1). Add to them; do not change or remove one.
#include <nlohmann/json.hpp>

#include "base/escape.hpp"
#include "ctl/account.hpp"
#include "ctl/status.hpp"
#include "jit/recognise.hpp"

namespace sframe::ctl {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema = 1;
constexpr int indent = 2;

Json refusal(std::uint32_t error) {
    const CodeName name = error_name(error);
    return {{"id", name.id}, {"message", name.text}};
}

Json table(const sframe_file_info& file) {
    if (file.source == SFRAME_SOURCE_NONE) {
        return nullptr;
    }
    return {
        {"source", file.source == SFRAME_SOURCE_FILE ? "file" : "supplied"},
        {"version", file.version},
        {"functions", file.functions},
        {"bad_functions", file.bad_functions},
        {"rows", file.rows},
        {"bytes", file.table_bytes},
        {"incomplete_stacks", spoilt_with_present_table(file).cut},
    };
}

Json file_object(const sframe_file_info& file, const sframe_status& module) {
    const StackCounts spoilt = spoilt_with_present_table(file);
    Json json = {
        {"id", file.id},        {"path", printable(path_of(file))},
        {"inode", file.inode},  {"uid", file.uid},
        {"table", table(file)}, {"incomplete_stacks", spoilt.cut},
        {"error", nullptr},     {"supply_error", nullptr},
    };
    json["guessed_stacks"] = spoilt.guessed;
    json["runtime"] = nullptr;
    if (file.runtime.kind != 0) {
        json["runtime"] = {{"name", jit::name_of(file.runtime)},
                           {"has_stepper", file.runtime.has_stepper != 0}};
    }
    json["jit"] = nullptr;
    if (const StackCounts jit = counts_of(file.blames[SFRAME_BLAME_GENERATED]); jit.total() != 0) {
        json["jit"] = {
            {"guessed_stacks", jit.guessed},
            {"incomplete_stacks", jit.cut},
            {"cure", cause_of(SFRAME_BLAME_GENERATED, file, module).text},
        };
    }
    if (file.error != SFRAME_ERR_OK) {
        json["error"] = refusal(file.error);
        json["error"]["offset"] = file.error_offset;
    }
    if (file.supply_error != SFRAME_ERR_OK) {
        json["supply_error"] = refusal(file.supply_error);
    }
    return json;
}

Json end_counts(const sframe_status& module) {
    Json json;
    for (std::uint32_t end = 0; end < SFRAME_NR_ENDS; end++) {
        json[std::string(end_name(end).id)] = module.ends[end];
    }
    return json;
}

Json given_up_counts(const sframe_status& module) {
    Json json;
    for (std::size_t cause = 0; cause < SFRAME_NR_GIVEN_UP; cause++) {
        json[std::string(given_up_name(cause).id)] = module.given_up[cause];
    }
    return json;
}

}  // namespace

std::string status_json(const Status& status) {
    const sframe_status& module = status.module;
    const StackCounts stacks = stack_counts(module);
    Json json = {
        {"schema", schema},
        {"seconds", status.seconds ? Json(*status.seconds) : Json()},
        {"stacks", {{"exact", stacks.exact}, {"guessed", stacks.guessed}, {"cut", stacks.cut}}},
        {"daemon", has_daemon(module)},
        {"steppers", (module.flags & SFRAME_STATUS_STEPPERS) != 0},
        {"task_work", (module.flags & SFRAME_STATUS_TASK_WORK) != 0},
        {"samples", module.samples},
        {"complete_samples", module.ends[SFRAME_END_OUTERMOST]},
        {"stock_samples", module.stock_samples},
        {"table_frames", module.table_frames},
        {"fp_frames", module.fp_frames},
        {"ends", end_counts(module)},
        {"tables", module.tables},
        {"bytes", module.bytes},
        {"max_file_bytes", module.max_file_bytes},
        {"max_user_bytes", module.max_user_bytes},
        {"max_total_bytes", module.max_total_bytes},
        {"refusals", module.refusals},
        {"over_limit", module.over_limit},
        {"evictions", module.evictions},
        {"given_up", total_given_up(module)},
        {"given_up_causes", given_up_counts(module)},
        {"pending_updates", module.pending_updates},
        {"lost_updates", module.lost_updates},
        {"pending_requests", module.pending_requests},
        {"waits", module.waits},
        {"waits_given_up", module.waits_given_up},
        {"waited_ms", module.waited_ms},
        {"causes", Json::array()},
        {"files", Json::array()},
    };
    for (const sframe_file_info& file : status.files) {
        json["files"].push_back(file_object(file, module));
    }
    for (const Blame& blame : account_for(module, status.files)) {
        json["causes"].push_back({{"id", blame.cause.id},
                                  {"culprit", blame.culprit},
                                  {"message", blame.cause.text},
                                  {"file", blame.file != nullptr ? Json(blame.file->id) : Json()},
                                  {"guessed", blame.stacks.guessed},
                                  {"cut", blame.stacks.cut}});
    }
    return json.dump(indent) + "\n";
}

}  // namespace sframe::ctl
