// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <fcntl.h>

#include "elf/fd.hpp"
#include "harness/mount.hpp"

namespace selftest {

// A FUSE file system with one file, whose reads are never answered.
class StuckFileSystem {
public:
    StuckFileSystem();

    std::string file() const { return mount_ / "library"; }
    void wait_for_read() const;
    // Ends the server, which fails the reads that wait.
    void abort();

private:
    void serve() const;

    sframe::Fd device_;
    sframe::Fd reads_;
    Mount mount_;
    Child server_;
};

}  // namespace selftest
