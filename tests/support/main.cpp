// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/ktap.hpp"

int main(int argc, char** argv) {
    return selftest::run_cases(argc, argv);
}
