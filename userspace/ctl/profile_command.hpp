// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "profile/record/record.hpp"

namespace sframe::ctl {

struct ProfileOptions {
    record::Options record;
    std::string format = "tree";  // or "folded" or "svg"
    std::string output;           // empty for standard output
};

int run_profile(const ProfileOptions& options);

}  // namespace sframe::ctl
