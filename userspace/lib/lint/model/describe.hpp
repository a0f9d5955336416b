// SPDX-License-Identifier: GPL-2.0-or-later
// Rules in words. "[x]" is the word in memory at x.
#pragma once

#include <string>

#include "core/core.hpp"

namespace sframe::lint {

struct RuleParts {
    bool cfa = true;
    bool ra = true;
    bool fp = true;
};

// "CFA=rsp+16 RA=[CFA-8] FP=same"
std::string describe(const sframe_rule& rule, std::uint8_t abi, RuleParts parts = {});

}  // namespace sframe::lint
