// SPDX-License-Identifier: GPL-2.0-or-later
// What `profile` says on standard error, before its report and after.
#pragma once

#include "profile/profile.hpp"
#include "profile/record/record.hpp"

namespace sframe::ctl {

void give_verdict(const profile::Profile& profile, const record::Period& period);
void summarise(const profile::Profile& profile, const record::Conditions& conditions);

}  // namespace sframe::ctl
