// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "elf/debug_file.hpp"

namespace sframe::symbols {

// A root that has only /usr/lib/debug/.build-id, and fills it from the servers that
// DEBUGINFOD_URLS names. Empty if that names none. Throws if libdebuginfod is not installed.
Root debuginfod_root();

}  // namespace sframe::symbols
