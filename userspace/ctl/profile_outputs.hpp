// SPDX-License-Identifier: GPL-2.0-or-later
// Where the reports of `profile` go.
#pragma once

#include "ctl/output_folder.hpp"
#include "ctl/profile_command.hpp"
#include "profile/profile.hpp"

namespace sframe::ctl {

class ProfileOutputs {
public:
    // Throws now, before there is a recording to lose, if the options cannot be met.
    explicit ProfileOutputs(const ProfileOptions& options);

    // Tries each, and complains of those that fail. Then it returns false.
    bool write(const profile::Profile& profile, const record::Period& period) const;

private:
    struct Output {
        std::string format;
        std::string path;                    // empty for standard output
        std::optional<OutputFolder> folder;  // with --every or --user
    };

    void add_periodic();
    void add(const std::string& format, const std::string& path);
    void put(const Output& output, const std::string& report, const record::Period& period) const;

    const ProfileOptions& options_;
    std::vector<Output> outputs_;
};

}  // namespace sframe::ctl
