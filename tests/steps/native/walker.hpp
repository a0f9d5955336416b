// SPDX-License-Identifier: GPL-2.0-or-later
// The module's own walker, on another process, with the tables that `sframectl add` would supply.
#pragma once

#include <sys/user.h>

#include <memory>

#include "steps/score.hpp"

struct sframe_host;

namespace selftest {

class NativeWalker {
public:
    // Makes a table for each file that the process has mapped now.
    explicit NativeWalker(pid_t pid);
    ~NativeWalker();

    // For code that it has mapped since.
    void read_regions();
    // The process must be stopped, with these registers.
    Walk walk(const user_regs_struct& registers);
    bool is_jit_code(std::uint64_t address) const;
    // From the process as it was at the last walk; 0 if there is no such memory.
    std::uint64_t word_at(std::uint64_t address);

private:
    std::unique_ptr<sframe_host> host_;
};

}  // namespace selftest
