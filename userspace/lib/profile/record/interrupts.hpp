// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/signalfd.h>

#include <chrono>
#include <csignal>
#include <optional>

#include "base/fd.hpp"

namespace sframe::record {

// While this lives, SIGINT and SIGTERM are read from a descriptor.
class Interrupts {
public:
    Interrupts();
    Interrupts(const Interrupts&) = delete;
    Interrupts& operator=(const Interrupts&) = delete;
    ~Interrupts();

    int fd() const { return fd_.get(); }
    const sigset_t& old_mask() const { return old_mask_; }
    std::optional<signalfd_siginfo> take() const;
    // Whether one has come, after waiting for it at most so long. It stays to be taken.
    bool arrive_within(std::chrono::duration<double> patience) const;
    // Takes one, if there is one, and sees that `child` gets it too.
    bool pass_on(pid_t child) const;

private:
    Fd fd_;
    sigset_t old_mask_{};
};

}  // namespace sframe::record
