// SPDX-License-Identifier: GPL-2.0-or-later
// Whether the members of an archive can be linked together.
#include <map>

#include <fmt/core.h>

#include "lint/checks/checks.hpp"

namespace sframe::lint {
namespace {

constexpr LintRule mixed_versions{
    "mixed-versions",
    Group::packaging,
    Severity::warning,
    "an archive's members have SFrame data of different generations",
    "GNU ld merges only the tables of its own generation: version 1, version 2 before or after "
    "binutils 2.45, or version 3. It drops the others, and exits 0.",
    "Assemble every member with the linker's own binutils release, or run `sframe-lint --fix` on "
    "the linked file."};

std::string generation(const TableSummary& table) {
    const std::string_view revision = table.version != SFRAME_V2 ? ""
                                      : table.relative_starts    ? " as of binutils 2.45"
                                                                 : " as before binutils 2.45";
    return fmt::format("V{}{}", table.version, revision);
}

}  // namespace

LintRules archive_rules() {
    return {&mixed_versions};
}

// One finding for each generation but the most common, on its first member.
void check_archive(std::span<FileReport> members, const Options& options) {
    std::map<std::string, std::vector<FileReport*>> generations;
    const std::vector<FileReport*>* most = nullptr;
    for (FileReport& member : members) {
        if (member.sframe) {
            std::vector<FileReport*>& same = generations[generation(*member.sframe)];
            same.push_back(&member);
            most = !most || same.size() > most->size() ? &same : most;
        }
    }
    for (const auto& [name, same] : generations) {
        if (&same != most) {
            const FileReport& other = *most->front();
            Findings(options, same.front()->findings)
                .add(mixed_versions,
                     fmt::format("its SFrame is {}, as in {} of the members, but that of {} is {}; "
                                 "no linker keeps both",
                                 name, same.size(), other.member, generation(*other.sframe)));
        }
    }
}

}  // namespace sframe::lint
