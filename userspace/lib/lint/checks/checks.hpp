// SPDX-License-Identifier: GPL-2.0-or-later
// The groups of checks, in the order that check_file() runs them.
#pragma once

#include "lint/checks/cures.hpp"
#include "lint/checks/findings.hpp"

namespace sframe::lint {

// For a file with no SFrame data.
void report_absence(Binary& binary, const Tables& tables, Findings& findings);

// Without its addresses, an object would only give false findings. False if it lacks some.
bool check_relocations(Binary& binary, Findings& findings);
void check_packaging(Binary& binary, const Tables& tables, Findings& findings);
Functions check_structure(Binary& binary, const Tables& tables, Findings& findings);
// The functions about which check_truth() may have something to say.
Functions find_suspects(Binary& binary, const Functions& functions, const Findings& findings);
void check_truth(Binary& binary, const Functions& functions, Findings& findings);
// For what only .eh_frame describes. check_truth() does the same for the functions.
void check_cfi_instructions(Binary& binary, const Functions& functions, Findings& findings);
Coverage check_coverage(Binary& binary, const Tables& tables, const Functions& functions,
                        Findings& findings);
// For a well-formed table that covers no code.
void report_uselessness(const Binary& binary, const Functions& functions, Findings& findings);
// For a file whose table the kernel will not use. It names no function.
Coverage no_coverage(Binary& binary);
void check_min_coverage(const Coverage& coverage, Findings& findings);
void check_frames(Binary& binary, const Functions& functions, std::uint64_t limit,
                  Findings& findings);

// Gives each finding the cure that suits the way in which the file was built.
void advise(Binary& binary, const Functions& functions, FileReport& report);

// The lint rules that each file of checks defines.
LintRules file_rules();
LintRules packaging_rules();
LintRules structure_rules();
LintRules truth_rules();
LintRules instruction_rules();
LintRules coverage_rules();
LintRules frame_rules();
LintRules archive_rules();

}  // namespace sframe::lint
