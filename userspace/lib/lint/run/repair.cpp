// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/repair.hpp"

#include "elf/archive.hpp"
#include "fix/fix.hpp"
#include "fix/replace.hpp"
#include "gen/report.hpp"
#include "lint/model/binary.hpp"

namespace sframe::lint {
namespace {

FixReport refused(std::string why) {
    FixReport report;
    report.reason = std::move(why);
    return report;
}

FixReport rewrite(const fix::Original& original, const ElfFile& elf, const FixOptions& options) {
    fix::Repair repair = fix::plan_repair(elf, options.dialect);
    FixReport report;
    report.outcome = FixReport::Outcome::unchanged;
    report.description = gen::describe(elf, repair.table, options.list_all);
    report.omissions = std::move(repair.table.omissions);
    for (const Range& range : repair.table.uncovered) {
        report.uncovered_bytes += range.size();
    }
    if (repair.rewrite) {
        original.replace(*repair.rewrite);
        report.outcome = FixReport::Outcome::fixed;
        report.reason = repair.defect;
        report.growth = static_cast<std::int64_t>(repair.rewrite->size() - elf.file().size());
    }
    return report;
}

}  // namespace

std::optional<FixReport> repair(const Input& input, const FixOptions& options) {
    const auto not_for = [&](std::string why) {
        return input.origin == Origin::named ? std::optional(refused(std::move(why)))
                                             : std::nullopt;
    };
    bool is_wanted = false;
    try {
        const fix::Original original(input.path);
        const File& file = original.file();
        if (is_archive(file)) {
            return archive_members(file).empty()
                       ? std::nullopt
                       : not_for("is an archive; fix the file that it is linked into");
        }
        const Binary binary(file);
        if (binary.unsupported() != SFRAME_ERR_OK || binary.is_debug_file() ||
            binary.code().empty()) {
            return std::nullopt;
        }
        if (binary.is_object()) {
            return not_for("is an object file; fix the file that it is linked into");
        }
        if (gen::supported_arch(binary.elf()) == nullptr) {
            return not_for("is for " + std::string(binary.arch().name) +
                           ", for which tables cannot be written");
        }
        is_wanted = true;
        return rewrite(original, binary.elf(), options);
    } catch (const FileError& error) {
        return is_wanted ? std::optional(refused(error.cause())) : std::nullopt;
    } catch (const std::bad_alloc&) {
        return refused("there is not enough memory to make its table");
    }
}

}  // namespace sframe::lint
