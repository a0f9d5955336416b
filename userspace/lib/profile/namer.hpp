// SPDX-License-Identifier: GPL-2.0-or-later
// From stacks of addresses to stacks of names.
#pragma once

#include "profile/name_book.hpp"
#include "profile/profile.hpp"

namespace sframe::profile {

Profile name_stacks(const PlacedStacks& placed, const Search& search = {});

}  // namespace sframe::profile
