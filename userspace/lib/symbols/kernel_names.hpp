// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace sframe::symbols {

// The running kernel's functions, from /proc/kallsyms. None if kernel.kptr_restrict hides them.
class KernelNames {
public:
    KernelNames();

    bool empty() const { return functions_.empty(); }
    const std::string* find(std::uint64_t address) const;

private:
    using Function = std::pair<std::uint64_t, std::string>;

    std::vector<Function> functions_;  // by address
};

}  // namespace sframe::symbols
