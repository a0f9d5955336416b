// SPDX-License-Identifier: GPL-2.0-or-later
// The files that are found for a program are those that the real loaders map when it runs.
#include "supply/needs.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <sstream>

#include <fmt/core.h>

#include "support/process.hpp"

namespace sframe::supply {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* print_own_maps = R"(
#include <stdio.h>
int main(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;) putchar(c);
})";

// Works in a directory of its own, which "@" stands for in options and paths.
class Needs : public testing::Test {
protected:
    struct Found {
        std::set<std::string> files;
        std::vector<std::string> failures;
    };

    void SetUp() override {
        if (!selftest::has_program(compiler)) {
            GTEST_SKIP() << compiler << " is not installed";
        }
        std::filesystem::current_path(root);
        selftest::write_file("main.c", print_own_maps);
    }

    void TearDown() override { std::filesystem::current_path(previous_); }

    std::string expand(std::string_view text) const {
        std::string expanded;
        for (const char letter : text) {
            expanded += letter == '@' ? root : std::string(1, letter);
        }
        return expanded;
    }

    void sh(const std::string& script) const {
        const selftest::Outcome outcome = selftest::shell(expand(script));
        ASSERT_EQ(outcome.status, 0) << script << "\n" << outcome.output;
    }

    // The needs are linked from stand-ins, so that they can be anywhere or nowhere.
    void link(const std::string& path, const std::string& needs, const std::string& options) const {
        sh(fmt::format(R"sh(set -e; mkdir -p stubs "$(dirname '{0}')"; stubs=
            for name in {1}; do
                stubs="$stubs stubs/_$name"
                gcc -shared -nostdlib -xc /dev/null -Wl,-soname,$name -o stubs/_$name
            done
            {2} -o '{0}' -Wl,--no-as-needed $stubs {3})sh",
                       path, needs, compiler, options));
    }

    void library(const std::string& path, const std::string& needs = "",
                 const std::string& options = "") const {
        link(path, needs, "-shared -xc /dev/null " + options);
    }

    void program(const std::string& path, const std::string& needs,
                 const std::string& options = "") const {
        link(path, needs, "main.c " + options);
    }

    static std::string runpath(const std::string& list) {
        return " -Wl,--enable-new-dtags,-rpath,'" + list + "'";
    }

    static std::string rpath(const std::string& list) {
        return " -Wl,--disable-new-dtags,-rpath,'" + list + "'";
    }

    Found find(const std::vector<std::string>& paths, const std::string& variable = "") const {
        Found found;
        visit_with_needs(
            paths, expand(variable),
            [&](const File& file) {
                EXPECT_TRUE(found.files.insert(std::filesystem::canonical(file.name())).second);
            },
            [&](const Outcome& outcome) {
                found.failures.push_back(outcome.path + ": " + outcome.detail);
            });
        return found;
    }

    selftest::Outcome run_with(const std::string& path, const std::string& variable) const {
        return selftest::run({"env", "LD_LIBRARY_PATH=" + expand(variable), path});
    }

    // `library` is the one that the case is about.
    void expect_both_load(const std::string& library, const std::string& path,
                          const std::string& variable = "") const {
        const selftest::Outcome outcome = run_with(path, variable);
        ASSERT_EQ(outcome.status, 0) << outcome.output;
        std::set<std::string> mapped;
        std::istringstream lines(outcome.output);
        for (std::string line; std::getline(lines, line);) {
            if (const std::size_t slash = line.find('/'); slash != std::string::npos) {
                mapped.insert(line.substr(slash));
            }
        }
        EXPECT_THAT(mapped, Contains(root + "/" + library));
        const Found found = find({path}, variable);
        EXPECT_EQ(found.files, mapped);
        EXPECT_THAT(found.failures, IsEmpty());
    }

    void expect_both_fail(const std::string& why, const std::string& path,
                          const std::string& variable = "") const {
        EXPECT_EQ(run_with(path, variable).status, 127);
        EXPECT_THAT(find({path}, variable).failures, ElementsAre(HasSubstr(why)));
    }

    std::string compiler = "gcc";
    const selftest::TempDir directory;
    const std::string root = std::filesystem::canonical(directory.path());

private:
    const std::filesystem::path previous_ = std::filesystem::current_path();
};

class MuslNeeds : public Needs {
protected:
    MuslNeeds() { compiler = "musl-gcc"; }
};

TEST_F(Needs, SemicolonsSeparateInTheVariableOnly) {
    library("b/liba.so");
    program("bin/p", "liba.so", runpath("@/a;@/b"));
    expect_both_load("b/liba.so", "bin/p", "@/a;@/b:@/c");
    expect_both_fail("needs liba.so, which was not found", "bin/p");
    library("liba.so");
    expect_both_load("liba.so", "bin/p", "@/a;;@/b");
}

TEST_F(Needs, OriginInTheVariableIsEachProgramsRealDirectory) {
    library("shared/liba.so", "libb.so");
    library("shared/lib/libb.so");
    for (const std::string name : {"one", "two"}) {
        library(name + "/lib/libb.so");
        program(name + "/p", "liba.so");
    }
    sh("ln -s one/p link");
    expect_both_load("one/lib/libb.so", "./link", "@/shared:$ORIGIN/lib");
    expect_both_load("two/lib/libb.so", "two/p", "@/shared:${ORIGIN}/lib");
    EXPECT_THAT(find({"one/p", "two/p"}, "@/shared:$ORIGIN/lib").files,
                testing::IsSupersetOf({root + "/one/lib/libb.so", root + "/two/lib/libb.so"}));
}

TEST_F(Needs, ALongerNameIsNotOrigin) {
    library("binAL/liba.so");
    library("$ORIGINAL/liba.so");
    program("bin/p", "liba.so");
    expect_both_load("$ORIGINAL/liba.so", "bin/p", "$ORIGINAL");
    expect_both_load("binAL/liba.so", "bin/p", "${ORIGIN}AL");
}

TEST_F(Needs, RpathComesFirstAndBadFilesArePassedOver) {
    library("a/liba.so");
    library("env/liba.so");
    sh("mkdir bad; cp a/liba.so bad; printf '\\1' | dd of=bad/liba.so bs=1 seek=4 conv=notrunc");
    program("bin/p", "liba.so", rpath("@/bad:@/a"));
    expect_both_load("a/liba.so", "bin/p", "@/env");
}

TEST_F(Needs, ALoadedLibraryAnswersToItsSoname) {
    library("a/liba.so", "", "-Wl,-soname,libb.so");
    program("bin/p", "liba.so libb.so", runpath("@/a"));
    expect_both_load("a/liba.so", "bin/p");
}

TEST_F(Needs, NamedLibrariesCountInAnyOrder) {
    library("x/liba.so.1.2", "libb.so", "-Wl,-soname,liba.so.1");
    library("y/libb.so", "libdeep.so");
    library("deep/libdeep.so");
    program("bin/p", "liba.so.1", rpath("@/deep"));
    std::vector<std::string> paths{"bin/p", "x/liba.so.1.2", "y/libb.so"};
    do {
        const Found found = find(paths);
        EXPECT_THAT(found.failures, IsEmpty());
        EXPECT_THAT(found.files, Contains(root + "/deep/libdeep.so"));
    } while (std::next_permutation(paths.begin(), paths.end()));
    EXPECT_THAT(find({"x/liba.so.1.2", "bin/p"}).failures,
                ElementsAre("x/liba.so.1.2: needs libb.so, which was not found"));
}

TEST_F(Needs, ANamedLibraryHidesNoOtherCopyAndABadOneDoesNotCount) {
    library("a/liba.so");
    library("named/liba.so");
    program("bin/p", "liba.so");
    EXPECT_THAT(find({"named/liba.so", "bin/p"}, "@/a").files, Contains(root + "/a/liba.so"));
    sh("echo text >named/liba.so");
    EXPECT_THAT(find({"named/liba.so", "bin/p"}).failures,
                ElementsAre("named/liba.so: is not an ELF file", HasSubstr("needs liba.so")));
}

TEST_F(MuslNeeds, TheVariableComesBeforeRpathAndHasNoOriginOrHwcaps) {
    for (const std::string place : {"a", "env", "env/glibc-hwcaps/x86-64-v2", "bin", "."}) {
        library(place + "/liba.so");
    }
    program("bin/p", "liba.so", rpath("@/a"));
    expect_both_load("env/liba.so", "bin/p", "::@/none\n@/env");
    expect_both_load("a/liba.so", "bin/p", "$ORIGIN:@/none;@/env:");
}

TEST_F(MuslNeeds, RunpathIsInheritedAndTheNearestWins) {
    library("a/liba.so", "libb.so libfar.so", runpath("${ORIGIN}/../near"));
    library("near/libb.so");
    library("a/libb.so");
    library("a/libfar.so");
    program("bin/p", "liba.so", runpath("/none\n$ORIGIN/../a"));
    sh("ln -s bin/p link");
    expect_both_load("near/libb.so", "./link");
}

TEST_F(MuslNeeds, AnUnknownVariableVoidsTheWholeRunpath) {
    library("a/liba.so");
    program("bin/p", "liba.so", runpath("@/a:/$LIB"));
    expect_both_fail("needs liba.so", "bin/p");
}

TEST_F(MuslNeeds, TheLoaderIsEveryPartOfTheCLibrary) {
    library("a/libm.so.6");
    library("a/libmine.so");
    program("bin/p",
            "libm.so.6 libpthread.so librt.so.1 libdl.so libutil.so libxnet.so "
            "libc.musl-x86_64.so.1 libmine.so",
            runpath("@/a"));
    expect_both_load("a/libmine.so", "bin/p");
}

TEST_F(MuslNeeds, NeitherGlibcsCacheNorSonamesCount) {
    program("bin/p", "libelf.so.1");
    expect_both_fail("needs libelf.so.1", "bin/p");
    library("a/liba.so", "", "-Wl,-soname,libb.so");
    program("bin/q", "liba.so libb.so", runpath("@/a"));
    expect_both_fail("needs libb.so", "bin/q");
}

TEST_F(MuslNeeds, ABadFileEndsTheSearch) {
    library("a/liba.so");
    sh("mkdir bad; echo text >bad/liba.so");
    program("bin/p", "liba.so", runpath("@/bad:@/a"));
    expect_both_fail("bad/liba.so: is not an ELF file", "bin/p");
}

TEST_F(MuslNeeds, ThePathFileLiesBesideTheLoadersDirectory) {
    const std::string loader = " -Wl,-dynamic-linker,@/sys/lib/ld-musl-x86_64.so.1";
    sh("mkdir -p sys/lib sys/etc; ln -s /lib/ld-musl-x86_64.so.1 sys/lib");
    library("b/liba.so");
    library("c/liba.so");
    program("bin/p", "liba.so", loader);
    expect_both_fail("needs liba.so", "bin/p");

    // With no path file /lib is searched, and this is the one library that is sure to be there.
    program("bin/q", "ld-musl-x86_64.so.1", loader);
    expect_both_load("bin/q", "bin/q");

    sh("printf '@/none\\n\\n@/a:@/b\\n@/c' >sys/etc/ld-musl-x86_64.path");
    expect_both_load("b/liba.so", "bin/p");
    expect_both_load("c/liba.so", "bin/p", "@/c");
    expect_both_fail("needs ld-musl-x86_64.so.1", "bin/q");

    sh("truncate -s 1G sys/etc/ld-musl-x86_64.path");
    EXPECT_THAT(find({"bin/p"}).failures, ElementsAre(HasSubstr("x86_64.path: is too large")));
}

TEST_F(MuslNeeds, ANamedLibraryGoesWithTheProgramThatSuitsIt) {
    library("a/liba.so");
    library("plugin.so", "liba.so");
    program("bin/p", "", runpath("@/a"));
    const Found alone = find({"a/liba.so"});
    EXPECT_THAT(alone.failures, IsEmpty());
    EXPECT_THAT(alone.files, Contains(std::filesystem::canonical("/lib/ld-musl-x86_64.so.1")));

    compiler = "gcc";
    library("glibc-plugin.so", "libelf.so.1");
    const Found found = find({"plugin.so", "glibc-plugin.so", "/bin/sh", "bin/p"});
    EXPECT_THAT(found.failures, IsEmpty());
    EXPECT_THAT(found.files, Contains(root + "/a/liba.so"));
}

}  // namespace
}  // namespace sframe::supply
