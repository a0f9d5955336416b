// SPDX-License-Identifier: GPL-2.0-or-later
// The daemon's look at the processes that are being sampled. Reading a process can wait for its
// file systems, so that has a thread of its own, and tables are served meanwhile.
#pragma once

#include <future>
#include <memory>

#include "base/fd.hpp"

namespace sframe::supply {

class Looker {
public:
    Looker();
    Looker(const Looker&) = delete;
    Looker& operator=(const Looker&) = delete;
    // It leaves behind a thread that is stuck, which ends with the process.
    ~Looker();

private:
    std::shared_ptr<const Fd> stop_;
    std::future<void> ended_;
};

}  // namespace sframe::supply
