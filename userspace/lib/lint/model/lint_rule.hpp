// SPDX-License-Identifier: GPL-2.0-or-later
// What a lint rule is. Each is defined beside its check, and code names it by that object.
#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace sframe::lint {

enum class Severity { note, warning, error };

inline std::string_view severity_name(Severity severity) {
    constexpr std::array names{"note", "warning", "error"};
    return names.at(static_cast<std::size_t>(severity));
}

// The sections of the manual, in order.
enum class Group { packaging, truth, coverage, table_structure, function_structure, inputs };

// What has gone wrong with the table, if the best cure depends on how the file was built.
enum class Fault { other, absent, incomplete, unmerged, misplaced, wrong };

// An id is a promise: never change or reuse one. In the texts, `backquotes` mark commands and
// names.
struct LintRule {
    std::string_view id;
    Group group;
    Severity severity;
    std::string_view summary;
    std::string_view cause;
    std::string_view cure;
    Fault fault = Fault::other;
    std::string_view cure_with_version_3{};  // if `cure` is to upgrade binutils
};

using LintRules = std::vector<const LintRule*>;

}  // namespace sframe::lint
