// SPDX-License-Identifier: GPL-2.0-or-later
// From stacks of addresses to stacks of names.
#pragma once

#include "elf/debug_file.hpp"
#include "profile/placer.hpp"
#include "profile/profile.hpp"

namespace sframe::profile {

// Debug files are looked for in the process's root, in ours, and then in `last_resort`.
Profile name_stacks(const PlacedStacks& placed, const Root& last_resort = {});

}  // namespace sframe::profile
