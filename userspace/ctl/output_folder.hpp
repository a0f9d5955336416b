// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/fd.hpp"
#include "profile/record/user.hpp"

#include <optional>

namespace sframe::ctl {

// A folder that root writes into, though another user may control it. So it is held open from
// the start, and a link in it is replaced and not followed. Every call can throw FileError.
class OutputFolder {
public:
    // What is written belongs to `owner`, and so does the folder if this makes it.
    OutputFolder(std::string path, std::optional<record::User> owner, bool make);

    void write(const std::string& name, std::string_view content) const;
    // Of the files whose names match the shell pattern, removes all but the last by name.
    void keep_last(std::size_t count, const std::string& pattern) const;

private:
    std::string path_;
    std::optional<record::User> owner_;
    Fd handle_;
};

}  // namespace sframe::ctl
