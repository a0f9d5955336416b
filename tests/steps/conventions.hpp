// SPDX-License-Identifier: GPL-2.0-or-later
// Where a program's true stack is not simply the calls that it has made. It is known from the
// program's own symbols and bytes, and never from unwind data.
#pragma once

#include <string>
#include <vector>

#include "elf/elf_file.hpp"
#include "support/chain.hpp"

namespace selftest {

class Conventions {
public:
    explicit Conventions(const std::string& program);

    std::optional<std::uint64_t> first_root() const { return first_root_; }
    bool moves_stack(std::uint64_t pc) const { return pc == morestack_.start; }

    Chain true_chain(Chain calls, const Chain& walked) const;

private:
    bool is_never_returned_to(std::uint64_t address) const;

    sframe::ElfFile elf_;
    std::optional<std::uint64_t> first_root_;  // if it is not the entry point
    // These run on another stack, or call what does, and that has no further callers.
    std::vector<sframe::Range> stack_bases_;
    sframe::Range morestack_;
    sframe::Range yield_;
};

}  // namespace selftest
