// SPDX-License-Identifier: GPL-2.0-or-later
// Prometheus's text format. sframectl(1) lists the names. Add to them; do not change one.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "ctl/account.hpp"
#include "ctl/status.hpp"

namespace sframe::ctl {
namespace {

// Each label value is a series that the server must keep, and a path can be anything.
constexpr std::size_t max_culprit_series = 20;

struct Series {
    std::string labels;
    std::uint64_t value;
};

std::string label(std::string_view name, std::string_view value) {
    std::string quoted;
    for (const char letter : printable(value)) {
        quoted += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    }
    return fmt::format("{}=\"{}\"", name, quoted);
}

std::string metric(std::string_view name, std::string_view help, const std::vector<Series>& all) {
    std::string text = fmt::format("# HELP sframe_{0} {1}\n# TYPE sframe_{0} {2}\n", name, help,
                                   name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : all) {
        text +=
            fmt::format("sframe_{}{} {}\n", name, labels.empty() ? "" : '{' + labels + '}', value);
    }
    return text;
}

std::string metric(std::string_view name, std::string_view help, std::uint64_t value) {
    return metric(name, help, {Series{{}, value}});
}

std::vector<Series> end_series(const sframe_status& module) {
    std::vector<Series> all;
    all.reserve(SFRAME_NR_ENDS);
    for (std::uint32_t end = 0; end < SFRAME_NR_ENDS; end++) {
        all.push_back({label("reason", end_name(end).id), module.ends[end]});
    }
    return all;
}

// The sums of the blames that have the same labels, since a series may appear only once.
template <typename Labels>
std::vector<Series> blame_series(const Status& status, Labels labels_of) {
    std::map<std::string, StackCounts> by_labels;
    for (const Blame& blame : account_for(status.module, status.files)) {
        by_labels[labels_of(blame)] += blame.stacks;
    }
    by_labels.erase("");
    std::vector<std::pair<std::string, StackCounts>> worst(by_labels.begin(), by_labels.end());
    std::ranges::stable_sort(worst, std::greater(),
                             [](const auto& culprit) { return culprit.second.total(); });
    worst.resize(std::min(worst.size(), max_culprit_series));
    std::vector<Series> all;
    for (const auto& [labels, stacks] : worst) {
        all.push_back({labels + ',' + label("verdict", "guessed"), stacks.guessed});
        all.push_back({labels + ',' + label("verdict", "cut"), stacks.cut});
    }
    return all;
}

std::string cause_labels(const Blame& blame) {
    return label("cause", blame.cause.id);
}

std::string path_labels(const Blame& blame) {
    return blame.file == nullptr ? ""
                                 : label("path", path_of(*blame.file)) + ',' +
                                       label("code", blame.is_generated_code ? "jit" : "file");
}

std::string module_loaded(bool is_loaded) {
    return metric("module_loaded", "Whether the module is loaded, and of sframectl's version.",
                  is_loaded ? 1 : 0);
}

}  // namespace

std::string status_prometheus_without_module() {
    return module_loaded(false);
}

std::string status_prometheus(const Status& status, bool with_paths) {
    const sframe_status& module = status.module;
    const StackCounts stacks = stack_counts(module);
    return module_loaded(true) +
           metric("stacks_total", "Stacks that the module walked.",
                  {{label("verdict", "exact"), stacks.exact},
                   {label("verdict", "guessed"), stacks.guessed},
                   {label("verdict", "cut"), stacks.cut}}) +
           metric("inexact_stacks", "Stacks since insmod, by the cause that now explains them.",
                  blame_series(status, cause_labels)) +
           (with_paths
                ? metric("blamed_stacks_total", "Stacks that the worst files and JITs spoilt.",
                         blame_series(status, path_labels))
                : "") +
           metric("waits_total", "Waits of profiled programs for a table.", module.waits) +
           metric("waits_given_up_total", "Those that ended with no answer.",
                  module.waits_given_up) +
           metric("walk_ends_total", "Why walks ended.", end_series(module)) +
           metric("stock_samples_total", "Samples left to the kernel's own walker.",
                  module.stock_samples) +
           metric("frames_total", "Callers that were found.",
                  {{label("by", "table"), module.table_frames},
                   {label("by", "frame-pointer"), module.fp_frames}}) +
           metric("daemon_attached", "Whether a daemon serves tables.",
                  has_daemon(module) ? 1 : 0) +
           metric("tables", "Tables in force.", module.tables) +
           metric("memory_bytes", "Memory that counts against the limit.", module.bytes) +
           metric("memory_limit_bytes", "The limit, max_total_bytes.", module.max_total_bytes) +
           metric("refusals_total", "Tables refused for what they hold.", module.refusals) +
           metric("over_limit_total", "Allocations and tables refused by a limit.",
                  module.over_limit) +
           metric("evictions_total", "Files evicted to make room.", module.evictions) +
           metric("given_up_total", "Files that could not be read for a table.",
                  total_given_up(module)) +
           metric("pending_updates", "Address spaces and tables that wait to be read.",
                  module.pending_updates) +
           metric("lost_updates_total", "Changes to an address space that were missed.",
                  module.lost_updates) +
           metric("pending_requests", "Files that wait for the daemon.", module.pending_requests);
}

}  // namespace sframe::ctl
