// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/waivers.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "base/human.hpp"
#include "lint/checks/waiver.hpp"

namespace sframe::lint {
namespace {

namespace fs = std::filesystem;

// The pieces of a glob that stand for themselves, between wildcards and slashes.
std::vector<std::string> plain_pieces(std::string_view glob) {
    glob = glob.substr(0, glob.find_first_of("[\\"));
    std::vector<std::string> pieces;
    for (std::size_t at = 0; (at = glob.find_first_not_of("*?/", at)) != glob.npos;) {
        const std::size_t end = glob.find_first_of("*?/", at);
        pieces.emplace_back(glob.substr(at, end - at));
        at = end;
    }
    return pieces;
}

std::string normal(const std::string& path) {
    return fs::path(path).lexically_normal();
}

template <typename Item>
void sort_and_unique(std::vector<Item>& items) {
    std::ranges::sort(items);
    items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

// The waivers, as they bear on one file.
class Waivers::FileWaivers {
public:
    FileWaivers(const Waivers& all, const FileReport& file) : all_(&all) {
        std::vector<std::string> names = file.other_names;
        names.insert(names.end(), {file.path, file.name()});
        sort_and_unique(names);
        for (const std::string& name : names) {
            names_.emplace_back(name, normal(fs::absolute(name)));
            find(all.by_path_, name + '/' + names_.back().second, by_path_);
        }
        sort_and_unique(by_path_);
        std::erase_if(by_path_, [&](const Waiver* waiver) { return !covers_file(*waiver); });
    }

    // Those for this place in the file, whatever their rule, in the configuration's order.
    std::vector<const Waiver*> at(const Location* location) {
        const std::string symbol = location ? location->symbol : "";
        const std::string plain = demangle(symbol);
        std::vector<const Waiver*> found;
        find(all_->by_symbol_, symbol + '/' + plain, found);
        std::erase_if(found, [&](const Waiver* waiver) { return !covers_file(*waiver); });
        found.insert(found.end(), by_path_.begin(), by_path_.end());
        sort_and_unique(found);
        std::erase_if(found, [&](const Waiver* waiver) {
            return !waiver->symbol.empty() && !(location && (matches(waiver->symbol, symbol) ||
                                                             matches(waiver->symbol, plain)));
        });
        return found;
    }

private:
    // A relative pattern can match from any directory on, so that it holds wherever the build is.
    bool covers_file(const Waiver& waiver) {
        const auto [verdict, is_new] = verdicts_.emplace(waiver.path, true);
        if (is_new && !waiver.path.empty()) {
            const std::string wanted = normal(waiver.path);
            verdict->second = std::ranges::any_of(names_, [&](const auto& name) {
                const auto& [given, actual] = name;
                return matches(waiver.path, given) || matches(wanted, actual) ||
                       matches("*/" + wanted, actual) || actual.ends_with("/" + wanted);
            });
        }
        return verdict->second;
    }

    const Waivers* all_;
    std::vector<std::pair<std::string, std::string>> names_;  // as given, and absolute
    std::vector<const Waiver*> by_path_;
    std::unordered_map<std::string_view, bool> verdicts_;  // by the waiver's path
};

// Each waiver is filed under the piece of its path or symbol that the fewest others have.
Waivers::Waivers(const Policy& policy) : policy_(policy) {
    std::unordered_map<std::string, std::size_t> uses;
    const auto for_each_piece = [&](const Waiver& waiver, const auto& visit) {
        for (const std::string& piece : plain_pieces(waiver.symbol)) {
            visit(piece, by_symbol_);
        }
        for (const std::string& piece : plain_pieces(normal(waiver.path))) {
            visit(piece, by_path_);
        }
    };
    for (const Waiver& waiver : policy.waivers) {
        for_each_piece(waiver, [&](const std::string& piece, const auto&) { ++uses[piece]; });
        any_leaves_coverage_ |= waiver.excludes_from_coverage;
    }
    for (const Waiver& waiver : policy.waivers) {
        std::string best;
        std::vector<Clue>* list = &by_path_;
        for_each_piece(waiver, [&](const std::string& piece, std::vector<Clue>& its_list) {
            if (best.empty() ||
                std::pair(uses[piece], best.size()) < std::pair(uses[best], piece.size())) {
                best = piece;
                list = &its_list;
            }
        });
        list->emplace_back(best, &waiver);
    }
    std::ranges::sort(by_path_);
    std::ranges::sort(by_symbol_);
}

// From each place in the name, one more letter at a time narrows the clues that can start there.
void Waivers::find(const std::vector<Clue>& clues, std::string_view name,
                   std::vector<const Waiver*>& found) {
    std::span<const Clue> rest = clues;
    const auto take_complete = [&](std::span<const Clue>& range, std::size_t length) {
        for (; !range.empty() && range.front().first.size() == length; range = range.subspan(1)) {
            found.push_back(range.front().second);
        }
    };
    take_complete(rest, 0);
    for (; !name.empty(); name.remove_prefix(1)) {
        std::span<const Clue> range = rest;
        for (std::size_t length = 0; !range.empty() && length < name.size(); ++length) {
            const auto letter = [&](const Clue& clue) {
                return static_cast<unsigned char>(clue.first[length]);
            };
            const auto wanted = static_cast<unsigned char>(name[length]);
            range = {std::ranges::lower_bound(range, wanted, {}, letter),
                     std::ranges::upper_bound(range, wanted, {}, letter)};
            take_complete(range, length + 1);
        }
    }
}

std::function<bool(const Location&)> Waivers::out_of_coverage(const FileReport& file) const {
    if (!any_leaves_coverage_) {
        return {};
    }
    return [waivers = FileWaivers(*this, file)](const Location& location) mutable {
        return std::ranges::any_of(waivers.at(&location), &Waiver::excludes_from_coverage);
    };
}

void Waivers::apply(Report& report) const {
    report.config.path = policy_.config_path;
    std::set<const Waiver*> used;
    for (FileReport& file : report.files) {
        if (policy_.waivers.empty() || file.findings.empty()) {
            continue;
        }
        FileWaivers waivers(*this, file);
        file.set_aside(file.waived, [&](Finding& finding) {
            bool is_waived = false;
            for (const Waiver* waiver :
                 waivers.at(finding.location ? &*finding.location : nullptr)) {
                if (matches(waiver->rule, std::string(finding.rule->id))) {
                    used.insert(waiver);
                    finding.waiver_reason = waiver->reason;
                    is_waived = true;
                }
            }
            return is_waived;
        });
    }
    // A rule that did not run says nothing about its waivers.
    const std::set<const LintRule*> idle = idle_rules(policy_);
    const auto has_run = [&](const LintRule* rule) { return !idle.contains(rule); };
    for (const Waiver& waiver : policy_.waivers) {
        if (!used.contains(&waiver) && has_run(&unused_waiver) &&
            std::ranges::any_of(match_rules(waiver.rule), has_run)) {
            report.config.findings.push_back(report_unused_waiver(
                waiver.rule, waiver.symbol, waiver.path, {policy_.config_path, waiver.line}));
        }
    }
}

}  // namespace sframe::lint
