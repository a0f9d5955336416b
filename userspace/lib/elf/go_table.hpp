// SPDX-License-Identifier: GPL-2.0-or-later
// The table of functions that Go's runtime needs for itself (.gopclntab), and which therefore
// survives stripping. This reads the 64-bit little-endian form of Go 1.18 and later.
#pragma once

#include <functional>

#include "elf/elf_file.hpp"

namespace sframe {

struct GoFunction {
    Range range;                     // with the padding after it
    bool is_top_frame = false;       // Go's own tracebacks stop here
    bool writes_sp = false;          // in a way that its depths do not tell
    std::string_view name_and_more;  // the name ends at the first NUL
    Bytes encoded_depths;
    std::uint8_t instruction_unit = 1;

    std::string_view name() const {
        constexpr std::size_t longest = 4096;  // a hostile table need have no NUL
        const std::string_view text = name_and_more.substr(0, longest);
        return text.substr(0, text.find('\0'));
    }
    bool is_named(std::string_view name) const;
    // Go's tracebacks also stop at its signal handler, but the kernel's frame leads on from there.
    bool is_root() const { return is_top_frame && !is_named("runtime.sigtramp"); }
    // These never return from the system stack, so what they call there has no further callers.
    bool is_system_stack_base() const {
        return is_named("runtime.mcall") || is_named("runtime.clone");
    }
    bool is_morestack() const { return is_named("runtime.morestack"); }
    // A signal handler makes the interrupted code seem to have called these.
    bool is_injected() const {
        return is_named("runtime.asyncPreempt") || is_named("runtime.sigpanic") ||
               is_named("runtime.sigpanic0");
    }
    // Calls `visit`, in order, with addresses and how far below its value at entry SP is there.
    void for_each_depth(const std::function<void(Range, std::int32_t)>& visit) const;
};

bool is_go_program(const ElfFile& elf);

// Sorted, with no overlap. Empty if there is no table of a known form.
std::vector<GoFunction> find_go_functions(const ElfFile& elf);

}  // namespace sframe
