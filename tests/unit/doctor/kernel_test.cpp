// SPDX-License-Identifier: GPL-2.0-or-later
// The machines that no guest can be: each is a folder with the files of its /proc, /sys and /boot.
#include <gmock/gmock.h>
#include <zlib.h>

#include <fstream>

#include "doctor/doctor.hpp"
#include "support/process.hpp"

namespace sframe::doctor {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* for_the_module =
    "CONFIG_MODULES=y\nCONFIG_FSNOTIFY=y\nCONFIG_PERF_EVENTS=y\nCONFIG_DYNAMIC_FTRACE=y\nCONFIG_"
    "UPROBES=y\n";
constexpr const char* for_the_tools =
    "CONFIG_SECCOMP_FILTER=y\nCONFIG_BPF_SYSCALL=y\nCONFIG_DEBUG_INFO_BTF=y\n";

class Examination : public testing::Test {
protected:
    void SetUp() override {
        put("boot/config-6.1.0", std::string(for_the_module) + for_the_tools);
        put("lib/modules/6.1.0/build/Makefile", "");
        put("proc/sys/kernel/ftrace_enabled", "1\n");
        put("proc/sys/kernel/perf_event_max_stack", "127\n");
    }

    void put(const std::string& name, const std::string& text) const {
        create_directories((machine.root / name).parent_path());
        std::ofstream(machine.root / name) << text;
    }

    std::vector<std::string> complaints() const {
        std::vector<std::string> lines;
        for (const Diagnosis& diagnosis : examine_kernel(machine)) {
            if (diagnosis.health >= Health::warning) {
                EXPECT_NE(diagnosis.cure, "") << diagnosis.text;
                lines.push_back((diagnosis.health == Health::failure ? "failure: " : "warning: ") +
                                diagnosis.text);
            }
        }
        return lines;
    }

    selftest::TempDir directory;
    Machine machine{directory / "root", "6.1.0"};
};

TEST_F(Examination, FindsNothingOnAGoodMachine) {
    EXPECT_THAT(complaints(), IsEmpty());
}

TEST_F(Examination, ComparesReleasesAsNumbers) {
    put("lib/modules/5.4.0-200/build/Makefile", "");
    put("lib/modules/10.0/build/Makefile", "");
    machine.release = "5.4.0-200";
    EXPECT_THAT(complaints(), ElementsAre("failure: Linux 5.4.0-200 is too old"));
    machine.release = "10.0";
    EXPECT_THAT(complaints(), IsEmpty());
}

TEST_F(Examination, NamesOptionsAndWhatNeedsThem) {
    put("boot/config-6.1.0",
        "CONFIG_MODULES=y\nCONFIG_FSNOTIFY=y\nCONFIG_PERF_EVENTS=y\n# CONFIG_UPROBES is not set");
    EXPECT_THAT(complaints(),
                ElementsAre("failure: the module needs CONFIG_DYNAMIC_FTRACE, CONFIG_UPROBES"));
    put("boot/config-6.1.0", std::string(for_the_module) + "CONFIG_SECCOMP_FILTER=y\n");
    EXPECT_THAT(complaints(), ElementsAre("warning: 'sframectl profile' needs CONFIG_BPF_SYSCALL, "
                                          "CONFIG_DEBUG_INFO_BTF"));
}

TEST_F(Examination, PrefersTheRunningKernelsOwnConfiguration) {
    gzFile file = gzopen((machine.root / "proc/config.gz").c_str(), "w");
    gzputs(file,
           "CONFIG_MODULES=y\nCONFIG_FSNOTIFY=y\nCONFIG_PERF_EVENTS=y\nCONFIG_DYNAMIC_FTRACE=y\n");
    gzclose(file);
    EXPECT_THAT(complaints(), ElementsAre("failure: the module needs CONFIG_UPROBES"));
}

TEST_F(Examination, WhatStopsInsmodMattersOnlyBeforeIt) {
    remove_all(machine.root / "lib");
    put("sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
    EXPECT_THAT(complaints(), ElementsAre("warning: the module cannot be built here, with nothing "
                                          "in /lib/modules/6.1.0/build",
                                          "warning: the kernel loads only signed modules"));
    put("proc/sys/kernel/modules_disabled", "1\n");
    EXPECT_THAT(complaints(), testing::Contains("failure: kernel.modules_disabled is 1"));
    machine.has_module = true;
    EXPECT_THAT(complaints(), IsEmpty());
}

TEST_F(Examination, NamesOnlyTheLivepatchThatIsInTheWay) {
    put("sys/kernel/livepatch/harmless/vmlinux/exit_mmap,1/file", "");
    put("sys/kernel/livepatch/fix_perf/vmlinux/perf_callchain_user,1/file", "");
    EXPECT_THAT(complaints(),
                ElementsAre("failure: fix_perf replaces perf_callchain_user, as the module must"));
}

TEST_F(Examination, KnowsLoadPin) {
    put("proc/sys/kernel/loadpin/enforce", "1\n");
    EXPECT_THAT(complaints(), ElementsAre(testing::StartsWith("failure: LoadPin")));
    put("proc/cmdline", "ro loadpin.exclude=firmware,kernel-module quiet\n");
    EXPECT_THAT(complaints(), IsEmpty());
}

TEST_F(Examination, KnowsSusesRefusals) {
    const std::string name = "/modprobe.d/10-unsupported-modules.conf";
    put("usr/lib" + name, "# allow_unsupported_modules 1\nallow_unsupported_modules 0\n");
    EXPECT_THAT(complaints(), ElementsAre(testing::StartsWith("failure: modprobe refuses")));
    put("etc" + name, "allow_unsupported_modules 1\n");
    EXPECT_THAT(complaints(), IsEmpty());
    put("proc/sys/kernel/unsupported", "0\n");
    EXPECT_THAT(complaints(), ElementsAre(testing::StartsWith("failure: this SUSE kernel")));
}

TEST(Sampling, UsesWhatThePmuOffers) {
    const auto names = [](int max_precision) {
        std::vector<std::string> all;
        for (const auto& [name, event] : ways_to_sample([&](const perf_event_attr& tried) {
                 return static_cast<int>(tried.precise_ip) <= max_precision;
             })) {
            all.push_back(std::string(name) + std::string(event.precise_ip, '!') +
                          (event.exclude_user != 0 ? ":k" : ""));
        }
        return all;
    };
    EXPECT_THAT(names(-1), ElementsAre("cpu-clock", "kernel-mode cpu-clock:k"));
    EXPECT_EQ(names(0).back(), "kernel-mode cycles:k");
    EXPECT_EQ(names(2).back(), "precise cycles!!");
}

TEST(Sampling, ForgivesAFewLateInterrupts) {
    EXPECT_EQ(judge_samples("cycles", 50, 45, 12).health, Health::ok);
    EXPECT_EQ(judge_samples("cycles", 50, 44, 12).health, Health::failure);
    EXPECT_EQ(judge_samples("cycles", 0, 0, 12).health, Health::warning);
}

TEST_F(Examination, WarnsOfALoweredDepthLimit) {
    put("proc/sys/kernel/perf_event_max_stack", "8\n");
    EXPECT_THAT(complaints(), ElementsAre("warning: stacks are cut at 8 frames"));
}

}  // namespace
}  // namespace sframe::doctor
