// SPDX-License-Identifier: GPL-2.0-or-later
// Nearly all functions agree with their CFI and their instructions. To find the others is most of a
// lint's time. It makes no finding and changes nothing, so threads can share the work.
#include <algorithm>
#include <atomic>

#include "base/threads.hpp"
#include "lint/checks/checks.hpp"
#include "lint/checks/instructions.hpp"

namespace sframe::lint {
namespace {

constexpr std::size_t functions_per_share = 2048;

// It must be shown functions in order of address.
class Screen {
public:
    Screen(Binary& binary, bool reads_code)
        : reads_code_(reads_code), instructions_(binary), cfi_(binary.cfi_source()) {}

    bool passes(const Function& function) {
        const Range range = function.range();
        const std::size_t unreadable = cfi_.unreadable().size();
        function.read_rules(rules_);
        return cfi_.gives(range, rules_) && cfi_.unreadable().size() == unreadable &&
               !(reads_code_ && instructions_.finds_fault(range, rules_));
    }

private:
    const bool reads_code_;
    InstructionCheck instructions_;
    CfiSource cfi_;
    RuleMap rules_;
};

}  // namespace

Functions find_suspects(Binary& binary, const Functions& functions, const Findings& findings) {
    // The binary reads each of these when it is first asked, which only one thread may do.
    binary.eh_frame();
    for (const Code& code : binary.code()) {
        const auto first = std::ranges::lower_bound(
            functions, code.start, {}, [](const Function& one) { return one.descriptor.start; });
        if (first != functions.end() && code.contains(first->range())) {
            binary.code_bytes(first->range());
        }
    }

    std::vector<Functions> shares((functions.size() + functions_per_share - 1) /
                                  functions_per_share);
    std::atomic<std::size_t> next = 0;
    run_in_threads(std::min<std::size_t>(findings.options().threads, shares.size()), [&] {
        Screen screen(binary, checks_instructions(binary, findings));
        for (std::size_t share = next++; share < shares.size(); share = next++) {
            const std::size_t end = std::min((share + 1) * functions_per_share, functions.size());
            for (std::size_t index = share * functions_per_share; index < end; index++) {
                if (!screen.passes(functions[index])) {
                    shares[share].push_back(functions[index]);
                }
            }
        }
    });
    Functions suspects;
    for (const Functions& share : shares) {
        suspects.insert(suspects.end(), share.begin(), share.end());
    }
    return suspects;
}

}  // namespace sframe::lint
