// SPDX-License-Identifier: GPL-2.0-or-later
#include "ctl/account.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "jit/recognise.hpp"
#include "jit/steppers/runtimes.h"

namespace sframe::ctl {
namespace {

Cause why_no_table(const sframe_file_info& file, const sframe_status& module) {
    if (file.supply_error != SFRAME_ERR_OK) {
        return {"table-failed", error_name(file.supply_error).text};
    }
    if ((file.flags & SFRAME_FILE_PENDING) != 0) {
        return {"table-pending", "its table is still being made"};
    }
    if (file.source != SFRAME_SOURCE_NONE) {
        return {"table-late", "sampled before its table was ready; later stacks have that"};
    }
    if (file.error == SFRAME_ERR_NOT_ELF || file.error == SFRAME_ERR_MACHINE) {
        return {"foreign-file", "not a 64-bit ELF file for this machine"};
    }
    if (!has_daemon(module)) {
        return {"no-daemon", "it has no table; run 'sframectl serve'"};
    }
    if ((file.flags & (SFRAME_FILE_IN_USE | SFRAME_FILE_SUPERSEDED)) != SFRAME_FILE_IN_USE) {
        return {"file-unused", "it had no table, and no process runs it now"};
    }
    return {"no-unwind-data", "no rule was found for any of its code; see 'sframectl gen'"};
}

Cause why_no_rule(const sframe_file_info& file, const sframe_status& module) {
    if (file.source == SFRAME_SOURCE_FILE && !has_daemon(module)) {
        return {"own-table-short", "its own table leaves out some code; run 'sframectl serve'"};
    }
    return {"no-rule", "no rule was found for some of its code; 'sframectl gen' lists that"};
}

// A runtime can make its generated code writable in place of executable, in a call from that code.
Cause why_bad_step(const sframe_file_info& file) {
    if (jit::is_runtime(file.runtime)) {
        return {"bad-step",
                "a rule led to no caller; a few such stacks are usual in a runtime, whose "
                "generated code may not be executable while it compiles"};
    }
    return {"bad-step",
            "a rule led to no caller, as on a damaged stack or at the base of an unknown one; "
            "'sframe-lint' finds wrong rules"};
}

Cause why_no_stepper(const sframe_file_info& runtime) {
    // Code that keeps frame pointers is mostly guessed, and code that does not is mostly cut.
    const sframe_inexact& stacks = runtime.blames[SFRAME_BLAME_GENERATED];
    if (stacks.guessed > stacks.cut) {
        return {"frame-pointers", "no stepper knows it, so it is walked by its frame pointers"};
    }
    switch (runtime.runtime.kind) {
        case RUNTIME_HOTSPOT:
            return {"no-stepper",
                    "this build has no stepper; run it with -XX:+PreserveFramePointer"};
        case RUNTIME_YJIT:
            return {"no-stepper", "this build has no stepper; run it with --yjit-perf"};
        default:
            return {"no-stepper",
                    "no stepper knows it; have its JIT keep frame pointers, or turn the JIT off, "
                    "as (*NO_JIT) before a pattern does for PCRE2"};
    }
}

Cause why_generated(const sframe_file_info& file, const sframe_status& module) {
    if (file.runtime.kind == RUNTIME_PACKED) {
        return {"packed",
                "it is packed, so the code that runs is not in the file; unpack it with 'upx -d'"};
    }
    if (!has_daemon(module)) {
        return {"no-daemon", "steppers for JITs need the daemon; run 'sframectl serve'"};
    }
    if (file.runtime.has_stepper == 0) {
        return why_no_stepper(file);
    }
    if ((module.flags & SFRAME_STATUS_STEPPERS) == 0) {
        return {"steppers-refused", "the kernel runs no stepper; see 'sframectl doctor'"};
    }
    return {"unknown-to-stepper",
            "its stepper did not know that code: a few such stacks are usual, and many come from a "
            "library's own JIT, such as PCRE2's"};
}

std::string generated_code_of(const sframe_file_info& file) {
    const std::string path = printable(path_of(file));
    if (file.runtime.kind == RUNTIME_PACKED) {
        return path;
    }
    return file.runtime.kind == RUNTIME_NONE ? "generated code in " + path
                                             : fmt::format("generated code in a process of {}, {}",
                                                           jit::name_of(file.runtime), path);
}

std::vector<Blame> blames_of_no_file(const sframe_status& module) {
    return {
        {"the depth limit",
         {"depth-limit",
          "raise kernel.perf_event_max_stack, which is refused while anything samples stacks; "
          "bpftrace's ustack(N) is a limit too"},
         counts_of(module.blames[SFRAME_BLAME_DEPTH])},
        {"stack memory that could not be read",
         {"stack-unreadable", "it was swapped out or being copied, and a sample cannot wait"},
         counts_of(module.blames[SFRAME_BLAME_UNREADABLE])},
        {"an address that holds no code",
         {"not-code", "the program jumped astray, or its code was being replaced"},
         counts_of(module.blames[SFRAME_BLAME_NOT_CODE])},
    };
}

}  // namespace

Cause cause_of(sframe_blame blame, const sframe_file_info& file, const sframe_status& module) {
    switch (blame) {
        case SFRAME_BLAME_NO_TABLE:
            return why_no_table(file, module);
        case SFRAME_BLAME_NO_RULE:
            return why_no_rule(file, module);
        case SFRAME_BLAME_DIFFERS:
            return {"code-differs",
                    "the process has changed that code, or made it writable; 'sframectl serve' "
                    "gives unchanged functions their rules back"};
        case SFRAME_BLAME_BAD_STEP:
            return why_bad_step(file);
        default:
            return why_generated(file, module);
    }
}

std::vector<Blame> account_for(const sframe_status& module,
                               std::span<const sframe_file_info> files) {
    std::vector<Blame> blames = blames_of_no_file(module);
    StackCounts rest;
    for (int kind = 0; kind < SFRAME_NR_FILE_BLAMES; kind++) {
        rest += counts_of(module.blames[kind]);
    }
    for (const sframe_file_info& file : files) {
        for (int kind = 0; kind < SFRAME_NR_FILE_BLAMES; kind++) {
            const StackCounts stacks = counts_of(file.blames[kind]);
            const bool is_generated = kind == SFRAME_BLAME_GENERATED;
            if (stacks.total() != 0) {
                blames.push_back({is_generated ? generated_code_of(file) : printable(path_of(file)),
                                  cause_of(static_cast<sframe_blame>(kind), file, module), stacks,
                                  &file, is_generated});
            }
            // The files are read after the totals, and so can have counted more.
            rest.guessed -= std::min(rest.guessed, stacks.guessed);
            rest.cut -= std::min(rest.cut, stacks.cut);
        }
    }
    blames.push_back({"files that the module no longer knows",
                      {"file-forgotten", "they were deleted or evicted"},
                      rest});
    std::erase_if(blames, [](const Blame& blame) { return blame.stacks.total() == 0; });
    std::ranges::stable_sort(blames, std::greater(),
                             [](const Blame& blame) { return blame.stacks.total(); });
    return blames;
}

StackCounts counts_of(const sframe_inexact& stacks) {
    return {.guessed = stacks.guessed, .cut = stacks.cut};
}

std::string percent(std::uint64_t part, std::uint64_t whole) {
    const auto tenths =
        static_cast<std::uint64_t>(1000.0L * part / std::max<std::uint64_t>(whole, 1));
    return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

std::string describe(const StackCounts& stacks) {
    const std::uint64_t total = stacks.total();
    return fmt::format("{} exact, {} guessed, {} cut", percent(stacks.exact, total),
                       percent(stacks.guessed, total), percent(stacks.cut, total));
}

std::string describe(const Blame& blame) {
    return fmt::format("{} ({})", blame.culprit, blame.cause.text);
}

}  // namespace sframe::ctl
