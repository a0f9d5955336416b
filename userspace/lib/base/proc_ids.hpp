// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace sframe {

// The numbered entries of a directory in /proc. Processes come and go, so an error only ends it.
inline std::vector<pid_t> ids_in(const std::string& directory) {
    std::vector<pid_t> ids;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; entry != end;
         entry.increment(error)) {
        if (const pid_t id = std::atoi(entry->path().filename().c_str()); id > 0) {
            ids.push_back(id);
        }
    }
    return ids;
}

}  // namespace sframe
