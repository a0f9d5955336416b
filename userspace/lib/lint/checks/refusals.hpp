// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "core/core.hpp"
#include "lint/model/lint_rule.hpp"

namespace sframe::lint {

LintRules refusal_rules();
// `error` must not be a transient one.
const LintRule& refusal_rule(sframe_error error);

}  // namespace sframe::lint
