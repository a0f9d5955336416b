// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace sframe::symbols {

// The running kernel's functions, from /proc/kallsyms. None if kernel.kptr_restrict hides them.
class KernelNames {
public:
    KernelNames();

    bool empty() const { return functions_.empty(); }
    const std::string* find(std::uint64_t address) const;
    std::optional<std::uint64_t> address_of(const std::string& name) const;

private:
    using Function = std::pair<std::uint64_t, std::string>;

    std::vector<Function> functions_;  // by address
    mutable std::unordered_map<std::string, std::optional<std::uint64_t>> found_;
};

}  // namespace sframe::symbols
