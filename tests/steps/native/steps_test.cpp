// SPDX-License-Identifier: GPL-2.0-or-later
// Over generated tables the walker's whole stack is exact at each instruction of real libraries,
// also in hand-written code that has no CFI.
#include <gtest/gtest.h>

#include "steps/judge.hpp"
#include "steps/native/stepper.hpp"

namespace selftest {
namespace {

void expect_exact(const std::string& workload, const std::string& library) {
    expect_every_step_exact(step_natively, RUNTIMES "/steps/" + workload, library);
}

TEST(Steps, Glibc) {
    expect_exact("glibc", "libc.so");
}

TEST(Steps, StrippedStaticMusl) {
    expect_exact("musl", "musl");
}

TEST(Steps, Openssl) {
    expect_exact("openssl", "libcrypto");
}

TEST(Steps, Libgcrypt) {
    expect_exact("gcrypt", "libgcrypt");
}

TEST(Steps, Nettle) {
    expect_exact("nettle", "libnettle");
}

TEST(Steps, Gmp) {
    expect_exact("gmp", "libgmp");
}

TEST(Steps, LibjpegTurbo) {
    expect_exact("jpeg", "libjpeg");
}

TEST(Steps, Openblas) {
    expect_exact("openblas", "libopenblas");
}

TEST(Steps, X264) {
    expect_exact("x264", "libx264");
}

TEST(Steps, Dav1d) {
    expect_exact("dav1d", "libdav1d");
}

TEST(Steps, DebiansGo) {
    expect_go_steps_exact(step_natively, RUNTIMES "/go-debian-cgo");
}

TEST(Steps, CurrentGo) {
    expect_go_steps_exact(step_natively, RUNTIMES "/go-current-cgo");
}

}  // namespace
}  // namespace selftest
