// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/eventfd.h>

#include <cerrno>
#include <system_error>

#include "base/fd.hpp"

namespace sframe::supply {

// An eventfd, with which one thread wakes another from poll(2).
inline Fd make_event() {
    Fd event(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!event) {
        throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
    }
    return event;
}

}  // namespace sframe::supply
