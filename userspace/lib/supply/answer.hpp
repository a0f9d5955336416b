// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "supply/spawn.hpp"
#include "supply/supply.hpp"

namespace sframe::supply {

// Ends one request, with a table if the file needs one. A failure is part of the outcome.
// A cancelled request is left open, so that the module asks the next daemon again.
Outcome answer(const Device& device, const Request& request, std::string path,
               const Patience& patience);

}  // namespace sframe::supply
