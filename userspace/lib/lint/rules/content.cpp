// SPDX-License-Identifier: GPL-2.0-or-later
// Rules about what a well-formed table says.
#include "lint/rules/rules.hpp"

namespace sframe::lint {

RuleGroup truth_rules() {
    using enum Severity;
    return {
        "Truth",
        {
            {"wrong-row", error, "a function's SFrame rule differs from its .eh_frame rule",
             "A sample taken at this address gets a wrong or cut stack. Assemblers mistranslate "
             "some directives and give no warning: `.cfi_undefined`, `.cfi_register`, "
             "`.cfi_same_value`, `.cfi_val_offset`, a moved return address, a CFA in an unusual "
             "register, and `.cfi_remember_state` when it is nested or follows a change at the "
             "same address. Rarely, `.eh_frame` is the one at fault.",
             "Use binutils 2.46 or later, and write the rules out in place of a nested "
             "`.cfi_remember_state`. Or assemble that file without `--gsframe`: no row is better "
             "than a wrong one."},
            {"wrong-plt-row", warning, "a rule for a linker-made PLT stub is wrong",
             "GNU ld 2.44 to 2.46 describes `.plt.got` stubs as if they had pushed a word. "
             "Releases 2.40 to 2.43 get the stubs for indirect branch tracking wrong. Only samples "
             "taken in the stub itself are affected. Where `.eh_frame` has no entry, the stub's "
             "instructions are the reference.",
             "No build option corrects the rows. Pass `--ignore wrong-plt-row` to accept them."},
            {"signal-mark", warning, "a signal frame is marked in only one of the two tables",
             "Without the mark, the interrupted function is looked up one byte early. SFrame has "
             "the mark from version 3 on.",
             "Use binutils 2.46 or later."},
            {"unverified", warning, "covered code has no .eh_frame to be compared with",
             "These rows are well formed, but nothing shows that they are right.",
             "Compile with `-fasynchronous-unwind-tables`, and check before removing `.eh_frame`."},
            {"eh-frame-malformed", warning, "part of .eh_frame cannot be read",
             "An entry is damaged or uses an unknown instruction, so its function is not compared. "
             "C++ exceptions and debuggers are likely to fail there too.",
             "Look at the entry with `readelf --debug-dump=frames`, and correct any "
             "`.cfi_escape`."},
        }};
}

RuleGroup coverage_rules() {
    using enum Severity;
    return {"Coverage and stack frames",
            {
                {"uncovered-function", warning, "a function has no SFrame rows",
                 "The kernel falls back on the frame pointer there. The function's object was "
                 "built without `-Wa,--gsframe` or by another binutils generation, or the "
                 "assembler skipped it. Before 2.46 it skips functions that realign the stack or "
                 "push call arguments in C++.",
                 "Build every object and static library with `-Wa,--gsframe`, using binutils 2.46 "
                 "or later. Give hand-written assembly `.cfi` directives."},
                {"uncovered-startup", note, "the toolchain's start-up code has no SFrame rows",
                 "`_start` and its helpers come from object files that ship with the C library and "
                 "the compiler. They do not count towards coverage.",
                 "None is needed."},
                {"uncovered-plt", note, "linker-made PLT stubs have no SFrame rows",
                 "Some linkers describe no stubs, or only some kinds. Stubs do not count towards "
                 "coverage.",
                 "None is needed."},
                {"low-coverage", error, "less code is covered than `--min-coverage` asks for",
                 "Coverage is the share of function bytes that have a row. Waiving a function's "
                 "finding does not raise it.",
                 "Fix the functions that `uncovered-function` names."},
                {"frame-too-large", error, "a stack frame is larger than `--max-frame-size`",
                 "The size is the greatest distance from the stack pointer to the CFA. It includes "
                 "the return address and saved registers, and leaves out the red zone.",
                 "Move large local variables to the heap, or waive the function."},
                {"frame-size-unknown", warning, "`--max-frame-size` cannot see a frame's size",
                 "The function finds its CFA from the frame pointer or another register, so the "
                 "rows do not follow the stack pointer. `alloca`, variable-length arrays, "
                 "over-aligned variables and `-fno-omit-frame-pointer` do this.",
                 "Compile with `-fomit-frame-pointer`, or bound these frames with GCC's "
                 "`-Wstack-usage=BYTES`."},
            }};
}

}  // namespace sframe::lint
