// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace sframe::symbols {

// The names in a /tmp/perf-PID.map, whose lines are "START SIZE NAME" with both numbers in hex.
class JitMap {
public:
    // Other lines are passed over. Where two overlap, the later one is the code that is there now.
    explicit JitMap(std::string_view text = {});

    const std::string* find(std::uint64_t address) const;

private:
    struct Function {
        std::uint64_t end;
        std::string name;
    };

    void add(const std::string& line);

    std::map<std::uint64_t, Function> functions_;
};

}  // namespace sframe::symbols
