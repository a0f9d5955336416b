// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/status.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace sframe::ctl {
namespace {

void subtract(sframe_file_info& file, const sframe_file_info& old) {
    // A new table restarts these two counts.
    if (file.source == old.source && file.guessed >= old.guessed &&
        file.incomplete >= old.incomplete) {
        file.guessed -= old.guessed;
        file.incomplete -= old.incomplete;
    }
    file.jit_guessed -= old.jit_guessed;
    file.jit_incomplete -= old.jit_incomplete;
}

}  // namespace

bool own_table_refused(const sframe_file_info& file) {
    switch (file.error) {
        case SFRAME_ERR_OK:
        case SFRAME_ERR_NOT_ELF:
        case SFRAME_ERR_MACHINE:
        case SFRAME_ERR_NO_SEGMENT:
            return false;
        default:
            return true;
    }
}

Status since(const Status& before, Status after, double seconds) {
    after.seconds = seconds;
    for (const auto counter :
         {&sframe_status::samples, &sframe_status::exact_samples, &sframe_status::stock_samples,
          &sframe_status::table_frames, &sframe_status::fp_frames, &sframe_status::refusals,
          &sframe_status::over_limit, &sframe_status::evictions, &sframe_status::lost_updates}) {
        after.module.*counter -= before.module.*counter;
    }
    for (std::size_t end = 0; end < std::size(after.module.ends); end++) {
        after.module.ends[end] -= before.module.ends[end];
    }
    for (std::size_t cause = 0; cause < SFRAME_NR_GIVEN_UP; cause++) {
        after.module.given_up[cause] -= before.module.given_up[cause];
    }
    for (sframe_file_info& file : after.files) {
        const auto old = std::ranges::lower_bound(before.files, file.id, {}, &sframe_file_info::id);
        if (old != before.files.end() && old->id == file.id) {
            subtract(file, *old);
        }
    }
    return after;
}

StackCounts stack_counts(const sframe_status& module) {
    const std::uint64_t complete = module.ends[SFRAME_END_OUTERMOST];
    return {module.exact_samples, complete - module.exact_samples, module.samples - complete};
}

StackCounts spoilt_with_present_table(const sframe_file_info& file) {
    return {.guessed = file.guessed, .cut = file.incomplete};
}

StackCounts spoilt_by_jit(const sframe_file_info& program) {
    return {.guessed = program.jit_guessed, .cut = program.jit_incomplete};
}

std::uint64_t total_given_up(const sframe_status& module) {
    return std::reduce(std::begin(module.given_up), std::end(module.given_up));
}

CodeName given_up_name(std::size_t cause) {
    constexpr std::array<CodeName, SFRAME_NR_GIVEN_UP> names{{
        {"gone", "deleted, unmounted, or unmapped on a network or FUSE mount, before being read"},
        {"evicted", "evicted at a memory limit while waiting for the daemon"},
        {"unreadable", "not readable without a program noticing"},
    }};
    return names.at(cause);
}

}  // namespace sframe::ctl
