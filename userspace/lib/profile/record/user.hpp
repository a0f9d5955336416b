// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace sframe::record {

struct User {
    // By name or number. A number with no account has the group of that number. Throws.
    static User find(const std::string& name);

    uid_t uid = 0;
    gid_t gid = 0;
    std::vector<gid_t> groups;
    std::string name;
    std::string home;
};

}  // namespace sframe::record
