// SPDX-License-Identifier: GPL-2.0-or-later
// One thread of a running process, held by ptrace for a moment.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <vector>

namespace selftest {

class HeldThread {
public:
    explicit HeldThread(pid_t thread);
    HeldThread(const HeldThread&) = delete;
    HeldThread& operator=(const HeldThread&) = delete;
    ~HeldThread();

    // False once it has ended, or has a signal, which it gets when it is let go.
    bool is_held() const { return is_stopped_ && signal_ == 0; }
    const user_regs_struct& registers() const { return registers_; }
    void step();

private:
    void wait();

    const pid_t thread_;
    bool is_stopped_ = false;
    long signal_ = 0;
    user_regs_struct registers_{};
};

// Those that are not asleep.
std::vector<pid_t> running_threads(pid_t pid);

}  // namespace selftest
