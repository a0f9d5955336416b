// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <vector>

namespace selftest {

// The PC, and then each return address.
using Chain = std::vector<std::uint64_t>;

}  // namespace selftest
