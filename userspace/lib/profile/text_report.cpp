// SPDX-License-Identifier: GPL-2.0-or-later
#include <algorithm>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "profile/report.hpp"

namespace sframe::profile {
namespace {

constexpr double min_listed_percent = 0.5;
constexpr std::size_t indent_step = 2;

struct TreeWriter {
    std::uint64_t all_samples;
    double samples_per_second;
    std::string text;

    void write_callees(const CallTree& caller, std::size_t indent) {
        std::vector<const CallTree*> callees = caller.callees();
        std::ranges::stable_sort(callees, std::greater(), &CallTree::total);
        for (const CallTree* node : callees) {
            const double share = percent(node->total(), all_samples);
            if (share < min_listed_percent) {
                break;
            }
            text += fmt::format(
                "{:8.3f}s {:5.1f}% {:5.1f}%  {:{}}{}\n", node->total() / samples_per_second, share,
                percent(node->self(), all_samples), "", indent, printable(describe(*node)));
            write_callees(*node, indent + indent_step);
        }
    }
};

// The format has no quoting, so a semicolon is written as other unsafe bytes are.
std::string folded_name(const CallTree& node) {
    std::string name;
    for (const char letter : printable(node.function())) {
        name += letter == ';' ? std::string_view("\\x3b") : std::string_view(&letter, 1);
    }
    return name;
}

void fold_callees(const CallTree& caller, const std::string& prefix, std::string& text) {
    for (const CallTree* node : caller.callees()) {
        const std::string stack = prefix + folded_name(*node);
        if (node->self() != 0) {
            text += fmt::format("{} {}\n", stack, node->self());
        }
        fold_callees(*node, stack + ';', text);
    }
}

}  // namespace

std::string tree_report(const CallTree& tree, unsigned samples_per_second) {
    TreeWriter writer{tree.total(), static_cast<double>(samples_per_second),
                      "     TIME  TOTAL   SELF  FUNCTION\n"};
    writer.write_callees(tree, 0);
    return std::move(writer.text);
}

std::string folded_report(const CallTree& tree) {
    std::string text;
    fold_callees(tree, "", text);
    return text;
}

}  // namespace sframe::profile
