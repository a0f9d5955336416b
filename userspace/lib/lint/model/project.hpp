// SPDX-License-Identifier: GPL-2.0-or-later
// The tree that the user works in. Reports that outlive a run name files from its top, so that
// they hold in another checkout.
#pragma once

#include <filesystem>
#include <optional>

#include "elf/die_index.hpp"

namespace sframe::lint {

// The nearest .sframe-lint.toml, in the current folder or above it, within the repository.
std::optional<std::filesystem::path> find_config();

class Project {
public:
    // The top of the Git repository; or else the folder of find_config(); or else the current one.
    static Project find();

    // Relative to the top, or absolute if it lies outside.
    std::string path_of(const std::string& path) const;
    std::string path_of(const SourceLine& source) const;

private:
    std::filesystem::path top_;
};

}  // namespace sframe::lint
