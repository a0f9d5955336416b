// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_map.hpp"

#include <sstream>

namespace sframe::symbols {

JitMap::JitMap(std::string_view text) {
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
        add(line);
    }
}

void JitMap::add(const std::string& line) {
    std::istringstream fields(line);
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::string name;
    if (!std::getline(fields >> std::hex >> start >> size >> std::ws, name) ||
        start + size <= start) {
        return;
    }
    auto first = functions_.lower_bound(start);
    if (first != functions_.begin() && std::prev(first)->second.end > start) {
        --first;
    }
    functions_.erase(first, functions_.lower_bound(start + size));
    functions_.emplace(start, Function{start + size, std::move(name)});
}

const std::string* JitMap::find(std::uint64_t address) const {
    const auto after = functions_.upper_bound(address);
    if (after == functions_.begin() || address >= std::prev(after)->second.end) {
        return nullptr;
    }
    return &std::prev(after)->second.name;
}

}  // namespace sframe::symbols
