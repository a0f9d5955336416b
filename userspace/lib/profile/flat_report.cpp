// SPDX-License-Identifier: GPL-2.0-or-later
#include <algorithm>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "profile/report.hpp"

namespace sframe::profile {
namespace {

constexpr std::size_t max_functions = 20;
constexpr std::size_t max_callers = 3;
constexpr double min_caller_percent = 10;

struct Time {
    std::uint64_t self = 0;
    std::uint64_t total = 0;
};

struct Function {
    Time time;
    std::map<std::string_view, Time> callers;
    int depth = 0;  // how often it is in the stack that is being visited
};

using Functions = std::map<std::string_view, Function>;

// A stack counts once in a function's total, however often the function recurs in it.
void gather(const CallTree& node, const CallTree* caller, Functions& functions) {
    Function& function = functions[node.function()];
    const std::uint64_t total = function.depth++ == 0 ? node.total() : 0;
    function.time.self += node.self();
    function.time.total += total;
    if (caller) {
        function.callers[caller->function()].self += node.self();
        function.callers[caller->function()].total += total;
    }
    for (const CallTree* callee : node.callees()) {
        gather(*callee, &node, functions);
    }
    function.depth--;
}

// The names whose weight is not 0, heaviest first.
template <typename Map, typename Weigh>
std::vector<std::string_view> heaviest(const Map& entries, std::size_t limit, Weigh weigh) {
    std::vector<std::string_view> names;
    for (const auto& [name, entry] : entries) {
        if (weigh(entry) != 0) {
            names.push_back(name);
        }
    }
    std::ranges::stable_sort(names, std::greater(),
                             [&](std::string_view name) { return weigh(entries.at(name)); });
    names.resize(std::min(names.size(), limit));
    return names;
}

std::string list_functions(const Functions& functions, std::uint64_t Time::*part, std::uint64_t all,
                           double per_second) {
    std::string text = "     TIME  TOTAL   SELF  FUNCTION\n";
    for (const std::string_view name : heaviest(
             functions, max_functions, [&](const Function& entry) { return entry.time.*part; })) {
        const Function& function = functions.at(name);
        text += fmt::format("{:8.3f}s {:5.1f}% {:5.1f}%  {}\n", function.time.*part / per_second,
                            percent(function.time.total, all), percent(function.time.self, all),
                            printable(name));
        for (const std::string_view caller : heaviest(
                 function.callers, max_callers, [&](const Time& time) { return time.*part; })) {
            const double share = percent(function.callers.at(caller).*part, function.time.*part);
            if (share >= min_caller_percent) {
                text += fmt::format("{:30.0f}% from {}\n", share, printable(caller));
            }
        }
    }
    return text;
}

}  // namespace

std::string flat_report(const CallTree& tree, unsigned samples_per_second) {
    Functions functions;
    for (const CallTree* thread : tree.callees()) {
        for (const CallTree* outermost : thread->callees()) {
            gather(*outermost, nullptr, functions);
        }
    }
    return fmt::format("By self time\n{}\nBy total time\n{}",
                       list_functions(functions, &Time::self, tree.total(), samples_per_second),
                       list_functions(functions, &Time::total, tree.total(), samples_per_second));
}

}  // namespace sframe::profile
