// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel_names.hpp"

#include <algorithm>
#include <fstream>

namespace sframe::symbols {

// A line is "ADDRESS TYPE NAME", and for a module a tab and its name.
KernelNames::KernelNames() {
    constexpr int hex = 16;
    std::ifstream list("/proc/kallsyms");
    for (std::string line; std::getline(list, line);) {
        std::size_t digits = 0;
        const std::uint64_t address = std::stoull(line, &digits, hex);
        const bool is_code = std::string_view("tTwW").find(line.at(digits + 1)) != line.npos;
        if (address != 0 && is_code) {
            const std::string name = line.substr(digits + 3);
            functions_.emplace_back(address, name.substr(0, name.find('\t')));
        }
    }
    std::ranges::stable_sort(functions_, {}, &Function::first);
}

const std::string* KernelNames::find(std::uint64_t address) const {
    const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::first);
    return after == functions_.begin() ? nullptr : &std::prev(after)->second;
}

// Threads wait in few different functions, so there is no index of all the names.
std::optional<std::uint64_t> KernelNames::address_of(const std::string& name) const {
    const auto [entry, is_new] = found_.try_emplace(name);
    if (is_new) {
        const auto function = std::ranges::find(functions_, name, &Function::second);
        entry->second =
            function != functions_.end() ? std::optional(function->first) : std::nullopt;
    }
    return entry->second;
}

}  // namespace sframe::symbols
