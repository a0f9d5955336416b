// SPDX-License-Identifier: GPL-2.0-or-later
// Opening paths that a profiled process chose, and so may lead to anything.
#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"

namespace sframe {

// A handle on a path that opens nothing behind it. It is empty if there is no such path.
Fd locate(const std::string& path, int flags = 0);

// The same for a process whose root is `root`: no link and no ".." leads out of it.
Fd locate_in_root(const Fd& root, const std::string& path);

// A path to what `handle` refers to, whichever mount namespace that is in.
std::string path_through(const Fd& handle);

// Empty unless it is a readable, regular file that holds data and does not stand for a device.
std::optional<File> open_located(const Fd& handle, const std::string& name);

}  // namespace sframe
