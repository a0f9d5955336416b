// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/status.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "ctl/account.hpp"

namespace sframe::ctl {
namespace {

void subtract(sframe_file_info& file, const sframe_file_info& old) {
    for (const auto verdict : {&sframe_inexact::guessed, &sframe_inexact::cut}) {
        for (int kind = 0; kind < SFRAME_NR_FILE_BLAMES; kind++) {
            const std::uint64_t before = old.blames[kind].*verdict;
            const bool has_moved =
                kind != SFRAME_BLAME_GENERATED &&
                (file.source != old.source || file.blames[kind].*verdict < before);
            __u64& count = file.blames[has_moved ? SFRAME_BLAME_NO_TABLE : kind].*verdict;
            count -= std::min<std::uint64_t>(count, before);
        }
    }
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
          &sframe_status::over_limit, &sframe_status::evictions, &sframe_status::lost_updates,
          &sframe_status::waits, &sframe_status::waits_given_up, &sframe_status::waited_ms}) {
        after.module.*counter -= before.module.*counter;
    }
    for (std::size_t end = 0; end < std::size(after.module.ends); end++) {
        after.module.ends[end] -= before.module.ends[end];
    }
    for (std::size_t kind = 0; kind < SFRAME_NR_BLAMES; kind++) {
        after.module.blames[kind].guessed -= before.module.blames[kind].guessed;
        after.module.blames[kind].cut -= before.module.blames[kind].cut;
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
    StackCounts stacks;
    const int first =
        file.source == SFRAME_SOURCE_NONE ? SFRAME_BLAME_NO_TABLE : SFRAME_BLAME_NO_RULE;
    for (int kind = first; kind < SFRAME_BLAME_GENERATED; kind++) {
        stacks += counts_of(file.blames[kind]);
    }
    return stacks;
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
