// SPDX-License-Identifier: GPL-2.0-or-later
// The checks of `sframectl doctor`.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sframe::doctor {

enum class Health {
    ok,
    unknown,
    warning,  // something works less well
    failure,  // stacks will not be complete
};

struct Diagnosis {
    Health health;
    std::string_view topic;
    std::string text;  // untrusted
    std::string cure = {};
};

using Diagnoses = std::vector<Diagnosis>;

struct Machine {
    std::filesystem::path root;  // where /proc, /sys, /boot and /lib are
    std::string release;         // as uname -r prints it
    bool has_module = false;     // then whatever would stop insmod no longer matters
};

// All that files can tell. It needs no privilege.
Diagnoses examine_kernel(const Machine& machine);

// Samples a call chain of this thread with each clock that there is, and compares the kernel's
// stacks with backtrace(3). The module must have tables for this process.
Diagnoses examine_own_stacks();

}  // namespace sframe::doctor
