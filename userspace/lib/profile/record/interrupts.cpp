// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/interrupts.hpp"

#include <poll.h>

#include <system_error>

namespace sframe::record {

Interrupts::Interrupts() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    fd_.reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd_) {
        throw std::system_error(errno, std::generic_category(), "cannot catch signals");
    }
    pthread_sigmask(SIG_BLOCK, &signals, &old_mask_);
}

// One signal can come twice, as from timeout(1), and must not cost the report.
Interrupts::~Interrupts() {
    while (take()) {
    }
    pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

std::optional<signalfd_siginfo> Interrupts::take() const {
    signalfd_siginfo signal{};
    return read(fd(), &signal, sizeof(signal)) > 0 ? std::optional(signal) : std::nullopt;
}

bool Interrupts::arrive_within(std::chrono::duration<double> patience) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(patience);
    const auto rest = std::chrono::floor<std::chrono::nanoseconds>(patience - seconds);
    const timespec timeout{seconds.count(), rest.count()};
    pollfd wanted{fd(), POLLIN, 0};
    return ppoll(&wanted, 1, &timeout, nullptr) > 0;
}

bool Interrupts::pass_on(pid_t child) const {
    const auto signal = take();
    // What the terminal sends, the child has had too.
    if (signal && signal->ssi_code != SI_KERNEL) {
        kill(child, signal->ssi_signo);
    }
    return signal.has_value();
}

}  // namespace sframe::record
