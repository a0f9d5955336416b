// SPDX-License-Identifier: GPL-2.0-or-later
// What the name of a package's file says.
#pragma once

#include <string>
#include <string_view>

namespace sframe::lint {

bool has_package_name(std::string_view path);

// "dist/app_1.2-3_amd64.deb(usr/bin/app)" becomes "dist/app_*_amd64.deb(usr/bin/app)", so that a
// finding keeps its name in the next release.
std::string without_versions(std::string_view name);

}  // namespace sframe::lint
