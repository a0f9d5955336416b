// SPDX-License-Identifier: GPL-2.0-or-later
// The daemon's decisions about pending files: which is next, who may pay for its table, and what
// follows a failure. It makes no system call, and is told the time.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "core/core.hpp"

namespace sframe::supply {

using Clock = std::chrono::steady_clock;

class Backlog {
public:
    struct Entry {
        std::uint64_t id = 0;
        std::uint64_t size = 0;
        // Who has mapped it, in order. The first whose limit has room pays.
        std::vector<uid_t> users;
        unsigned failures = 0;
        bool needs_all_memory = false;
    };

    enum class Sequel {
        retry,        // it stays in the backlog
        when_mapped,  // the module should report its next mapping
        never,        // another attempt would end the same way
    };

    // The module says that the file has been mapped, and has no answer.
    void add_news(const sframe_file_info& file, Clock::time_point now);
    // Notes whether samples are landing in the file or a task waits for it, and whether it is still
    // in use.
    void refresh(const sframe_file_info& file);
    // The ids of the files that wait for their turn.
    std::vector<std::uint64_t> waiting() const;
    bool has_waiting() const { return num_waiting_ != 0; }

    // The file whose turn it is, or null.
    const Entry* next(Clock::time_point now) const;
    const Entry& at(std::uint64_t id) const { return files_.at(id); }
    void start(std::uint64_t id);

    // It has an answer, or is no longer pending.
    void remove(std::uint64_t id);
    Sequel fail(std::uint64_t id, sframe_error error, Clock::time_point now);
    void retry_with_all_memory(std::uint64_t id);

private:
    // A file that rests has failed, and is remembered in case it is soon mapped again.
    enum class State { waiting, running, resting };

    struct File : Entry {
        State state = State::resting;
        bool is_blamed = false;
        bool is_in_use = false;
        bool has_news = false;  // since its attempt began
        Clock::time_point not_before;
    };

    void set_state(File& file, State state);
    void forget_old_failures(Clock::time_point now);

    std::map<std::uint64_t, File> files_;
    std::map<uid_t, std::uint64_t> last_turn_;
    std::uint64_t turns_ = 0;
    std::size_t num_waiting_ = 0;
    Clock::time_point forget_at_;
};

// Spaces out scans of all processes, since a user at a memory limit can give cause for one always.
class ScanTimer {
public:
    void request() { is_requested_ = true; }
    bool is_requested() const { return is_requested_; }
    Clock::time_point due_at() const { return not_before_; }
    // True if the caller is to scan now.
    bool take(Clock::time_point now);

private:
    bool is_requested_ = false;
    Clock::time_point not_before_;
    Clock::duration pause_{};
};

}  // namespace sframe::supply
