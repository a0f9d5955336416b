// SPDX-License-Identifier: GPL-2.0-or-later
// For tests of sframectl, which is found on PATH.
#pragma once

#include <poll.h>

#include <csignal>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "support/process.hpp"

namespace selftest {

class SframectlTest : public ModuleTest {
protected:
    void SetUp() override {
        ModuleTest::SetUp();
        if (!IsSkipped() && !has_program("sframectl")) {
            GTEST_SKIP() << "sframectl is not on PATH";
        }
    }
};

// `sframectl serve`. Once constructed, it has dealt with every file that is mapped.
class Daemon {
public:
    Daemon() : process_({"sh", "-c", "exec sframectl serve 2>$0", log_path()}) {
        EXPECT_TRUE(eventually([&] { return exists(log_path()) && !log().empty(); }));
        settle_module();
    }

    pid_t pid() const { return process_.pid(); }
    int stop(int signal) { return process_.stop(signal); }
    void freeze() const {
        check(kill(pid(), SIGSTOP), "kill");
        process_.wait_until_stopped();
    }
    void thaw() const { check(kill(pid(), SIGCONT), "kill"); }
    std::string log() const { return read_file(log_path()); }

private:
    std::string log_path() const { return directory_ / "log"; }

    TempDir directory_;
    Child process_;
};

// The daemon takes a sample's news only when it has finished looking after the one before.
inline void sample_until_looked_at(const Library& library) {
    const sframe::Fd device = open_device();
    for (int round = 0; round < 2; round++) {
        const Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
        library.hop()([](void*) { Oracle::trigger(); }, nullptr);
        pollfd polled{device.get(), POLLPRI, 0};
        EXPECT_TRUE(eventually([&] { return poll(&polled, 1, 0) == 0; }));
    }
}

}  // namespace selftest
