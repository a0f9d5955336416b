// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/baseline.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "lint/checks/catalog.hpp"
#include "lint/model/package_name.hpp"

namespace sframe::lint {
namespace {

using Accepted = Baseline::Accepted;

std::string name_in_baseline(const Report& report, const FileReport& file) {
    return printable(without_versions(file.distinct_name(report.project.path_of(file.path))));
}

Accepted as_accepted(const Finding& finding) {
    return {std::string(finding.rule->id), printable(finding.stable_symbol()), 1};
}

template <typename Combine>
void merge_equal_keys(std::vector<Accepted>& findings, Combine combine) {
    std::ranges::sort(findings, {}, &Accepted::key);
    std::size_t kept = 0;
    for (Accepted& finding : findings) {
        if (kept != 0 && findings[kept - 1].key() == finding.key()) {
            findings[kept - 1].count = combine(findings[kept - 1].count, finding.count);
        } else {
            std::swap(findings[kept++], finding);
        }
    }
    findings.resize(kept);
}

// Several files have one entry where a run names two releases of a package. It must suit both.
void widen(Baseline::Entry& entry, const FileReport& file) {
    if (file.coverage &&
        (!entry.coverage || file.coverage->percent() < entry.coverage->percent())) {
        entry.coverage = file.coverage;
    }
    Baseline::Entry own;
    for (const std::vector<Finding>* list : {&file.findings, &file.baselined}) {
        std::ranges::transform(*list, std::back_inserter(own.findings), as_accepted);
    }
    own.sort_and_merge();
    std::ranges::move(own.findings, std::back_inserter(entry.findings));
    merge_equal_keys(entry.findings, std::ranges::max);
}

const Accepted* find(const Baseline::Entry& entry, const Accepted& wanted) {
    const auto found = std::ranges::lower_bound(entry.findings, wanted.key(), {}, &Accepted::key);
    return found != entry.findings.end() && found->key() == wanted.key() ? &*found : nullptr;
}

// Returns how many findings it took out.
std::uint64_t prune(Baseline::Entry& entry, const Baseline::Entry& now,
                    const std::set<const LintRule*>& idle_rules) {
    std::uint64_t cured = 0;
    for (Accepted& accepted : entry.findings) {
        const LintRule* rule = find_rule(accepted.rule);
        if (rule && !idle_rules.contains(rule)) {
            const Accepted* left = find(now, accepted);
            const std::uint64_t needed = std::min(accepted.count, left ? left->count : 0);
            cured += accepted.count - needed;
            accepted.count = needed;
        }
    }
    std::erase_if(entry.findings, [](const Accepted& accepted) { return accepted.count == 0; });
    if (entry.coverage && now.coverage && now.coverage->percent() > entry.coverage->percent()) {
        entry.coverage = now.coverage;
    }
    return cured;
}

}  // namespace

void Baseline::Entry::sort_and_merge() {
    merge_equal_keys(findings, std::plus());
}

Baseline::Baseline(const Report& report) {
    for (const FileReport& file : report.files) {
        if (file.coverage || !file.findings.empty()) {
            widen(files_[name_in_baseline(report, file)], file);
        }
    }
}

void Baseline::apply(Report& report, const std::set<const LintRule*>& idle_rules) {
    std::map<Entry*, Entry> now;
    for (FileReport& file : report.files) {
        const auto found = files_.find(name_in_baseline(report, file));
        if (found == files_.end()) {
            continue;
        }
        Entry& entry = found->second;
        if (file.status != Status::failed) {
            widen(now[&entry], file);
        }
        std::map<const Accepted*, std::uint64_t> used;
        file.set_aside(file.baselined, [&](const Finding& finding) {
            const Accepted* accepted = find(entry, as_accepted(finding));
            return accepted && used[accepted]++ < accepted->count;
        });
        if (entry.coverage) {
            check_lost_coverage(file, *entry.coverage);
        }
    }
    for (const auto& [entry, its_state] : now) {
        report.cured += prune(*entry, its_state, idle_rules);
    }
}

}  // namespace sframe::lint
