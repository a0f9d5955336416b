// SPDX-License-Identifier: GPL-2.0-or-later
// The verdict first, then only the files that need attention, each with what to do about it.
#include <algorithm>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "ctl/account.hpp"
#include "ctl/status.hpp"
#include "jit/recognise.hpp"

namespace sframe::ctl {
namespace {

constexpr std::size_t max_culprits = 10;
constexpr std::size_t max_refusals = 20;

std::string line(std::string_view label, std::string_view text) {
    return fmt::format("{:<10}{}\n", label, text);
}

std::string share_line(std::uint64_t count, std::uint64_t total, std::string_view text) {
    return fmt::format("{:>12} {:>7}  {}\n", count, percent(count, total), text);
}

std::string steppers(const Status& status) {
    constexpr std::size_t max_unknown = 5;
    std::string text;
    if (has_daemon(status.module) && (status.module.flags & SFRAME_STATUS_STEPPERS) == 0) {
        text = line("Steppers",
                    "not in use, so no stack through JIT code is exact; see 'sframectl doctor'");
    }
    std::size_t unknown = 0;
    for (const sframe_file_info& file : status.files) {
        if (jit::is_runtime(file.runtime) && file.runtime.has_stepper == 0 &&
            unknown++ < max_unknown) {
            text +=
                line("Steppers", fmt::format("none for this build of {}: {}",
                                             jit::name_of(file.runtime), printable(path_of(file))));
        }
    }
    return text;
}

std::string tables(const Status& status) {
    const sframe_status& module = status.module;
    const auto count = [&](std::uint32_t source) {
        return std::ranges::count(status.files, source, &sframe_file_info::source);
    };

    std::string text =
        line("Tables", fmt::format("{} from .sframe, {} supplied, {} without one",
                                   count(SFRAME_SOURCE_FILE), count(SFRAME_SOURCE_SUPPLIED),
                                   counted(count(SFRAME_SOURCE_NONE), "file")));
    text +=
        line("Memory",
             fmt::format("{} of {}; {} evicted, {} refused by a limit", human_bytes(module.bytes),
                         human_bytes(module.max_total_bytes), module.evictions, module.over_limit));
    text += line("Daemon", has_daemon(module)
                               ? "serving, " + counted(module.pending_requests, "file") + " pending"
                               : "not running");
    if (module.waits != 0) {
        text += line(
            "Waits",
            fmt::format("profiled programs waited {} for a table, {} ms in all; {} given up",
                        counted(module.waits, "time"), module.waited_ms, module.waits_given_up));
    }
    text += steppers(status);
    for (std::size_t cause = 0; cause < SFRAME_NR_GIVEN_UP; cause++) {
        if (module.given_up[cause] != 0) {
            text += line(
                "Given up",
                fmt::format("{}: {}; the last was {}", counted(module.given_up[cause], "file"),
                            given_up_name(cause).text, printable(module.last_given_up[cause])));
        }
    }
    if (module.pending_updates != 0 || module.lost_updates != 0) {
        text += line("Mappings",
                     fmt::format("{} pending, {} lost", counted(module.pending_updates, "update"),
                                 module.lost_updates));
    }
    return text;
}

std::string samples(const Status& status) {
    const sframe_status& module = status.module;
    std::string counts = fmt::format("{} walked, {} left to the kernel's walker", module.samples,
                                     module.stock_samples);
    if (status.seconds) {
        counts += fmt::format(", in {:.1f} s", *status.seconds);
    }
    if (module.samples == 0) {
        return line("Samples", counts);
    }
    return line("Stacks", describe(stack_counts(module))) + line("Samples", counts) +
           line("Frames", fmt::format("{} by table, {} by frame pointer", module.table_frames,
                                      module.fp_frames));
}

std::string ends(const sframe_status& module) {
    if (stack_counts(module).cut == 0) {
        return {};
    }
    std::string text = "\nWhy stacks were cut:\n";
    for (std::uint32_t end = 0; end < SFRAME_NR_ENDS; end++) {
        if (end != SFRAME_END_OUTERMOST && module.ends[end] != 0) {
            text += share_line(module.ends[end], module.samples, end_name(end).text);
        }
    }
    return text;
}

std::string culprits(const Status& status) {
    const std::vector<Blame> blames = account_for(status.module, status.files);
    std::string text;
    for (const Blame& blame : std::span(blames).first(std::min(blames.size(), max_culprits))) {
        text += fmt::format("{:>12} {:>9} {:>7}  {}\n", blame.stacks.guessed, blame.stacks.cut,
                            percent(blame.stacks.total(), status.module.samples), describe(blame));
    }
    if (blames.size() > max_culprits) {
        text += fmt::format("  and {} more; --json lists all\n", blames.size() - max_culprits);
    }
    return text.empty() ? text : "\n     GUESSED       CUT   SHARE  BECAUSE OF\n" + text;
}

std::string refusals(const Status& status) {
    std::vector<std::string> lines;
    for (const sframe_file_info& file : status.files) {
        const std::string path = printable(path_of(file));
        if (own_table_refused(file)) {
            const CodeName why = error_name(file.error);
            lines.push_back(fmt::format("{}: {} at offset {:#x} [{}]{}", path, why.text,
                                        file.error_offset, why.id,
                                        file.source == SFRAME_SOURCE_SUPPLIED ? "; replaced" : ""));
        }
        if (file.supply_error != SFRAME_ERR_OK) {
            const CodeName why = error_name(file.supply_error);
            lines.push_back(
                fmt::format("{}: no table was supplied: {} [{}]", path, why.text, why.id));
        }
        if (file.bad_functions != 0) {
            lines.push_back(
                fmt::format("{}: {} left out", path, counted(file.bad_functions, "bad function")));
        }
    }
    // The newest are the likeliest to be what the user is looking into.
    std::string text;
    for (const std::string& refusal : std::span(lines).last(std::min(lines.size(), max_refusals))) {
        text += fmt::format("  {}\n", refusal);
    }
    if (lines.size() > max_refusals) {
        text += fmt::format("  and {} more; --json lists all\n", lines.size() - max_refusals);
    }
    return text.empty() ? text : "\nRefused:\n" + text;
}

}  // namespace

std::string status_text(const Status& status) {
    return samples(status) + tables(status) + culprits(status) + ends(status.module) +
           refusals(status);
}

}  // namespace sframe::ctl
