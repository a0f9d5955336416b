// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

namespace selftest {

// Runs GoogleTest's cases, reports in KTAP, and gives kselftest's exit code. A program needs to
// call it only from a main() of its own.
int run_cases(int argc, char** argv);

}  // namespace selftest
