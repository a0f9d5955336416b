// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/conventions.hpp"

#include <algorithm>

#include "elf/symbols.hpp"

namespace selftest {

Conventions::Conventions(const std::string& program) : elf_(sframe::ElfFile::open(program)) {
    for (const sframe::Symbol& symbol : sframe::function_symbols(elf_)) {
        const sframe::Range range{symbol.address, symbol.address + symbol.size};
        if (symbol.name == "runtime.goexit.abi0") {
            first_root_ = symbol.address;
        } else if (symbol.name == "runtime.morestack.abi0") {
            morestack_ = range;
        } else if (symbol.name == "runtime.goschedImpl") {
            yield_ = range;
        } else if (symbol.name == "runtime.mcall" || symbol.name == "root_of_fiber" ||
                   (symbol.name == "gogo" && elf_.machine() == EM_AARCH64)) {  // it overwrites LR
            stack_bases_.push_back(range);
        }
    }
}

// Go's own profiles leave morestack out, and a retpoline calls over a loop that starts with
// "pause".
bool Conventions::is_never_returned_to(std::uint64_t address) const {
    return morestack_.contains(address) ||
           (elf_.machine() == EM_X86_64 &&
            sframe::as_text(elf_.bytes_at(address, 2)) == "\xf3\x90");
}

Chain Conventions::true_chain(Chain calls, const Chain& walked) const {
    // A goroutine that is preempted there leaves its thread, whose stack then ends at morestack.
    const auto is_in = [](sframe::Range range) {
        return [range](std::uint64_t address) { return range.contains(address); };
    };
    const auto morestack = std::ranges::find_if(calls, is_in(morestack_));
    if (morestack != calls.end() && walked.back() == *morestack &&
        std::any_of(calls.begin(), morestack, is_in(yield_))) {
        return {calls.begin(), morestack + 1};
    }
    calls.erase(
        std::remove_if(calls.begin() + 1, calls.end(),
                       [&](std::uint64_t address) { return is_never_returned_to(address); }),
        calls.end());
    const auto is_base = [&](std::uint64_t address) {
        return std::ranges::any_of(stack_bases_, [&](auto base) { return base.contains(address); });
    };
    // Within the function itself, either stack is right.
    const bool has_switched = walked.size() == 1;
    const auto base = std::find_if(calls.begin() + (has_switched ? 0 : 1), calls.end(), is_base);
    calls.erase(base == calls.end() ? base : base + 1, calls.end());
    return calls;
}

}  // namespace selftest
