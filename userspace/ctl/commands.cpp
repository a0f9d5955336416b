// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/commands.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "supply/supply.hpp"

namespace sframe::ctl {
namespace {

std::string outcome_line(const supply::Outcome& outcome) {
    return fmt::format("{}: {}", outcome.path, outcome.detail);
}

// Call it before any other thread starts, so that all of them block the signals.
std::stop_token stop_on_signal() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    const std::stop_source source;
    std::thread([signals, source] {
        int signal = 0;
        sigwait(&signals, &signal);
        source.request_stop();
    }).detach();
    return source.get_token();
}

// This is all of sd_notify(3) that is needed. Its library would be loaded into each parser too.
void tell_systemd(std::string_view state) {
    const char* variable = std::getenv("NOTIFY_SOCKET");
    if (variable == nullptr) {
        return;
    }
    sockaddr_un address{AF_UNIX, {}};
    const std::size_t length =
        std::string_view(variable).copy(address.sun_path, sizeof(address.sun_path));
    if (address.sun_path[0] == '@') {
        address.sun_path[0] = '\0';
    }
    const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (sendto(sender.get(), state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&address),
               offsetof(sockaddr_un, sun_path) + length) < 0) {
        complain(FileError::from_errno(variable, "cannot notify systemd").what());
    }
}

}  // namespace

void complain(std::string_view message) {
    std::fputs(fmt::format("sframectl: {}\n", printable(message)).c_str(), stderr);
}

int run_add(const std::vector<std::string>& paths) {
    int status = exit_ok;
    supply::add(Device::open(), paths, [&](const supply::Outcome& outcome) {
        if (outcome.result == supply::Result::failed) {
            complain(outcome_line(outcome));
            status = exit_partial;
        } else {
            fmt::print("{}\n", printable(outcome_line(outcome)));
        }
    });
    return status;
}

int run_serve(bool verbose) {
    // A missing module or privilege is the likelier cause of a failure, so it is named first.
    Device::open();
    supply::check_confinement();
    // A log that nobody reads any more is no reason to stop.
    std::signal(SIGPIPE, SIG_IGN);
    const std::stop_token stop = stop_on_signal();
    const auto report = [&](const supply::Outcome& outcome) {
        if (verbose || outcome.result == supply::Result::failed) {
            complain(outcome_line(outcome));
        }
    };
    supply::serve(stop, report, [](supply::Role role) {
        complain(role == supply::Role::serving
                     ? "serving"
                     : "another process is serving tables; this one takes over when that ends");
        tell_systemd("READY=1");
    });
    return exit_ok;
}

}  // namespace sframe::ctl
