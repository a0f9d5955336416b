// SPDX-License-Identifier: GPL-2.0-or-later
// Over generated tables the walker's whole stack is exact at each instruction of real libraries,
// also in hand-written code that has no CFI.
#include <gmock/gmock.h>

#include <algorithm>

#include "elf/symbols.hpp"
#include "steps/judge.hpp"
#include "steps/native/stepper.hpp"

namespace selftest {
namespace {

void expect_exact(const std::string& workload, const std::string& library, double percent = 100) {
    expect_steps_exact(step_natively, RUNTIMES "/steps/" + workload, library, percent);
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

TEST(Steps, GrowthOfAGoStack) {
    expect_go_steps_exact(step_natively, RUNTIMES "/go-debian-grow");
    expect_go_steps_exact(step_natively, RUNTIMES "/go-current-grow");
}

// Only the switches to and from a fiber can be cut.
TEST(Steps, WrongAndUnusualCfi) {
    expect_exact("frames", "frames", 99.9);
}

// Some of these keep their old SP where no rule can find it.
TEST(Steps, RandomFrames) {
    for (const char* seed :
         {"1", "65", "128", "167", "190", "204", "336", "343", "608", "692", "718", "740", "915"}) {
        expect_exact(std::string("random-") + seed, "random", 30);
    }
}

TEST(Steps, Retpolines) {
    for (const char* variant : {"", "-inline", "-bare", "-clang"}) {
        expect_exact(std::string("retpolines") + variant, "retpolines");
    }
}

TEST(Steps, CalleesThatPopTheirArguments) {
    expect_exact("tailcc-uwtable", "tailcc");
    expect_exact("tailcc-nounwind", "tailcc");
}

TEST(Steps, Throw) {
    expect_exact("throw", "libgcc_s", 98);
}

TEST(Steps, FreePascal) {
    expect_exact("pascal", "pascal");
}

TEST(Steps, OcamlsCallsToC) {
    expect_exact("ocaml-calls_c", "ocaml", 99);
}

// A record of calls cannot follow a fiber that is resumed from elsewhere, so this goes by names.
TEST(Steps, OcamlsEffects) {
    const std::string program = RUNTIMES "/steps/ocaml-effects";
    if (!exists(program)) {
        GTEST_SKIP() << program << " was not built: OCaml is missing";
    }
    const sframe::ElfFile elf = sframe::ElfFile::open(program);
    const sframe::SymbolIndex symbols(sframe::function_symbols(elf));
    std::vector<std::string> stacks;
    step_natively(Workload(program), [&](const Machine& state, const Walk& walk) {
        const sframe::Symbol* here = symbols.find(state.pc);
        if (here == nullptr || here->name != "in_c" || here->address != state.pc) {
            return;
        }
        std::string& stack = stacks.emplace_back(walk.is_called_exact ? "exact:" : "cut:");
        for (const std::uint64_t address : walk.chain) {
            const sframe::Symbol* symbol = symbols.find(address - 1);
            for (const std::string name :
                 {"fiber", "handler", "starter", "resumer", "work", "main"}) {
                if (symbol != nullptr && (symbol->name == name ||
                                          (symbol->name.starts_with("camlEffects") &&
                                           symbol->name.find(name + '_') != std::string::npos))) {
                    stack += ' ' + name;
                }
            }
        }
    });
    EXPECT_THAT(stacks, testing::ElementsAre("exact: fiber starter work main",
                                             "exact: handler starter work main",
                                             "exact: fiber resumer work main"));
}

}  // namespace
}  // namespace selftest
