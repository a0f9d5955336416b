// SPDX-License-Identifier: GPL-2.0-or-later
// A FUSE file system that can stop answering. Every number names a file with the same content.
#pragma once

#include <linux/fuse.h>

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/fd.hpp"
#include "support/process.hpp"

namespace selftest {

class StallingFs {
public:
    explicit StallingFs(std::string content,
                        const std::string& access = "user_id=0,group_id=0,allow_other");
    StallingFs(const StallingFs&) = delete;
    StallingFs& operator=(const StallingFs&) = delete;
    ~StallingFs();

    std::string file(int number) const { return directory_ / std::to_string(number); }

    // Holds each request of this kind, such as FUSE_READ, until resume().
    void stall(fuse_opcode opcode);
    void resume();
    // The threads whose requests are held.
    std::vector<pid_t> waiting() const;

private:
    void serve();
    void answer(const std::string& request) const;
    fuse_attr attributes(std::uint64_t node) const;

    const std::string content_;
    const TempDir directory_;
    const sframe::Fd connection_;
    mutable std::mutex mutex_;
    std::uint32_t stalled_opcode_ = 0;
    std::vector<std::string> held_;
    std::thread server_;
};

}  // namespace selftest
