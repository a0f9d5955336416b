// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/user.hpp"

#include <grp.h>
#include <pwd.h>

#include <charconv>
#include <climits>
#include <stdexcept>

#include <fmt/core.h>

namespace sframe::record {

User User::find(const std::string& name) {
    const passwd* account = getpwnam(name.c_str());
    if (!account) {
        uid_t uid = 0;
        const char* end = name.data() + name.size();
        const auto [stop, error] = std::from_chars(name.data(), end, uid);
        // To setresuid(2), the highest id means "stay as you are".
        if (error != std::errc() || stop != end || uid == static_cast<uid_t>(-1)) {
            throw std::runtime_error(fmt::format("there is no user '{}'", name));
        }
        account = getpwuid(uid);
        if (!account) {
            return {uid, uid, {}, name, "/"};
        }
    }
    User user{account->pw_uid, account->pw_gid, std::vector<gid_t>(NGROUPS_MAX), account->pw_name,
              account->pw_dir};
    int count = NGROUPS_MAX;
    getgrouplist(user.name.c_str(), user.gid, user.groups.data(), &count);
    user.groups.resize(std::min(count, NGROUPS_MAX));
    return user;
}

}  // namespace sframe::record
