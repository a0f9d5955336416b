// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/backlog.hpp"

#include <algorithm>
#include <tuple>

namespace sframe::supply {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration first_delay = 250ms;  // it doubles with each failure
constexpr unsigned max_failures = 9;
// A file that keeps being mapped is tried every few seconds, however often it has failed.
constexpr unsigned max_failures_after_rest = 4;
constexpr auto failures_remembered_for = 1min;
// Anyone can have their own files blamed, so in one turn of this many that does not count.
constexpr std::uint64_t fair_interval = 4;
constexpr std::size_t max_users = 64;

constexpr Clock::duration first_scan_pause = 1s;
constexpr Clock::duration max_scan_pause = 64s;

// Only a new mapping can mend these: it may come from another user, or make the file readable.
bool needs_new_mapping(sframe_error error) {
    return error == SFRAME_ERR_USER_LIMIT || error == SFRAME_ERR_TOTAL_LIMIT ||
           error == SFRAME_ERR_CHANGED || error == SFRAME_ERR_GONE;
}

}  // namespace

void Backlog::set_state(File& file, State state) {
    num_waiting_ -= file.state == State::waiting ? 1 : 0;
    num_waiting_ += state == State::waiting ? 1 : 0;
    file.state = state;
}

void Backlog::add_news(const sframe_file_info& file, Clock::time_point now) {
    forget_old_failures(now);
    File& entry = files_[file.id];
    entry.id = file.id;
    entry.size = file.size;
    entry.has_news = true;
    for (const uid_t user : {file.uid, file.other_uid}) {
        if (std::ranges::count(entry.users, user) == 0) {
            // The first stays, since the file counts as theirs when turns are shared out.
            if (entry.users.size() == max_users) {
                entry.users.erase(entry.users.begin() + 1);
            }
            entry.users.push_back(user);
            entry.not_before = now;
        }
    }
    if (entry.state == State::resting) {
        set_state(entry, State::waiting);
    }
    refresh(file);
}

void Backlog::refresh(const sframe_file_info& file) {
    File& entry = files_.at(file.id);
    const sframe_inexact& spoilt = file.blames[SFRAME_BLAME_NO_TABLE];
    entry.is_blamed =
        spoilt.cut != 0 || spoilt.guessed != 0 || (file.flags & SFRAME_FILE_AWAITED) != 0;
    entry.is_in_use = (file.flags & SFRAME_FILE_IN_USE) != 0;
}

std::vector<std::uint64_t> Backlog::waiting() const {
    std::vector<std::uint64_t> ids;
    for (const auto& [id, file] : files_) {
        if (file.state == State::waiting) {
            ids.push_back(id);
        }
    }
    return ids;
}

const Backlog::Entry* Backlog::next(Clock::time_point now) const {
    const bool blame_counts = (turns_ + 1) % fair_interval != 0;
    const auto rank_of = [&](const File& file) {
        const auto turn = last_turn_.find(file.users.front());
        return std::tuple(file.failures != 0, !(blame_counts && file.is_blamed),
                          turn == last_turn_.end() ? 0 : turn->second, !file.is_in_use);
    };
    // The module numbers files as it meets them, so among equals the oldest wins.
    const File* best = nullptr;
    decltype(rank_of(*best)) best_rank;
    for (const auto& [id, file] : files_) {
        if (file.state != State::waiting || file.not_before > now) {
            continue;
        }
        if (const auto rank = rank_of(file); best == nullptr || rank < best_rank) {
            best = &file;
            best_rank = rank;
        }
    }
    return best;
}

void Backlog::start(std::uint64_t id) {
    File& file = files_.at(id);
    set_state(file, State::running);
    file.has_news = false;
    last_turn_[file.users.front()] = ++turns_;
}

void Backlog::remove(std::uint64_t id) {
    set_state(files_.at(id), State::resting);
    files_.erase(id);
    if (files_.empty()) {
        last_turn_.clear();
    }
}

Backlog::Sequel Backlog::fail(std::uint64_t id, sframe_error error, Clock::time_point now) {
    File& file = files_.at(id);
    if (!sframe_error_is_transient(error)) {
        remove(id);
        return Sequel::never;
    }
    set_state(file, State::waiting);
    // Processes are short for all files alike, so that is not held against this one.
    if (error == SFRAME_ERR_NO_PARSER) {
        file.not_before = now + first_delay;
        return Sequel::retry;
    }
    const bool has_run_out = needs_new_mapping(error) || file.failures >= max_failures;
    if (has_run_out) {
        file.failures = std::min(file.failures, max_failures_after_rest);
    }
    file.not_before = now + first_delay * (1 << file.failures++);
    if (!has_run_out || file.has_news) {
        return Sequel::retry;
    }
    set_state(file, State::resting);
    return Sequel::when_mapped;
}

void Backlog::retry_with_all_memory(std::uint64_t id) {
    File& file = files_.at(id);
    file.needs_all_memory = true;
    set_state(file, State::waiting);
}

void Backlog::forget_old_failures(Clock::time_point now) {
    if (now < forget_at_) {
        return;
    }
    forget_at_ = now + failures_remembered_for;
    std::erase_if(files_, [&](const auto& item) {
        return item.second.state == State::resting &&
               item.second.not_before + failures_remembered_for < now;
    });
}

bool ScanTimer::take(Clock::time_point now) {
    if (!is_requested_ || now < not_before_) {
        return false;
    }
    const bool was_quiet = now > not_before_ + pause_;
    pause_ =
        was_quiet ? first_scan_pause : std::clamp(2 * pause_, first_scan_pause, max_scan_pause);
    not_before_ = now + pause_;
    is_requested_ = false;
    return true;
}

}  // namespace sframe::supply
