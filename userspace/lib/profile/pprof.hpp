// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <chrono>

#include "profile/profile.hpp"

namespace sframe::profile {

struct Timing {
    std::chrono::system_clock::time_point start;
    std::chrono::nanoseconds duration{};
    std::chrono::nanoseconds sample_period{};  // 0: the profile is of blocked time
};

// A gzipped perftools.profiles.Profile message.
std::string pprof_report(const Profile& profile, const Timing& timing, std::string_view host);

}  // namespace sframe::profile
