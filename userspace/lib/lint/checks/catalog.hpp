// SPDX-License-Identifier: GPL-2.0-or-later
// All lint rules, for listing them and for finding one by the id that a user gives.
#pragma once

#include "lint/model/lint_rule.hpp"

namespace sframe::lint {

const LintRules& all_rules();                    // by group
const LintRule* find_rule(std::string_view id);  // null if there is none
std::string_view group_title(Group group);

}  // namespace sframe::lint
