// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "profile/record/record.hpp"

namespace sframe::ctl {

// As the command line gives them. run_profile() fills in the rest of `record`.
struct ProfileOptions {
    record::Options record;
    std::vector<std::string> pids;  // each can be a list
    std::optional<std::string> user;
    std::vector<std::string> formats;
    std::vector<std::string> outputs;  // for the formats, in their order
    unsigned files_to_keep = 100;
};

int run_profile(ProfileOptions options);

}  // namespace sframe::ctl
