// SPDX-License-Identifier: GPL-2.0-or-later
// Samples from awkward places, and samples that are not the module's to walk.
#include <asm/perf_regs.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <thread>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

using testing::ElementsAreArray;

constexpr int callers = hop_frames + 1;
// Unoptimised, a lambda is called through one more function.
constexpr int callers_of_lambda = callers + 1;

class Contexts : public ModuleTest {
protected:
    const std::string path = subject("v1/hop.so");
    const Library library{path};
};

#ifdef __aarch64__
constexpr int perf_pc = PERF_REG_ARM64_PC;
constexpr int second_instruction = 4;
constexpr int after_trampolines_syscall = -1;
constexpr std::uint64_t return_address_of_start = 0;
#else
constexpr int perf_pc = PERF_REG_X86_IP;
constexpr int second_instruction = 1;
constexpr int after_trampolines_syscall = 13;
constexpr std::uint64_t return_address_of_start = 1;  // argc
#endif

Chain slice(const Chain& chain, std::size_t first, std::size_t count) {
    return chain.size() < first + count
               ? chain
               : Chain(chain.begin() + first, chain.begin() + first + count);
}

TEST_F(Contexts, InsideMmap) {
    Oracle oracle(tracepoint("mmap/vm_unmapped_area"));
    library.hop()(
        [](void* argument) {
            system_call(SYS_mmap, 0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
            static_cast<Oracle*>(argument)->expect_here();
        },
        &oracle);
    EXPECT_EQ(oracle.difference_in_first(callers_of_lambda), "");
}

// Being preempted inside backtrace(3) gives samples too, so any one may be the sleep's.
TEST_F(Contexts, SchedulerTracepoint) {
    Oracle oracle;
    Sampler switches(tracepoint("sched/sched_switch"));
    library.hop()(
        [](void* argument) {
            const timespec pause{0, 50'000'000};
            system_call(SYS_nanosleep, reinterpret_cast<long>(&pause), 0);
            static_cast<Oracle*>(argument)->capture();
        },
        &oracle);
    std::vector<Chain> chains = switches.take();
    for (Chain& chain : chains) {
        chain = slice(chain, 1, callers_of_lambda);
    }
    EXPECT_THAT(chains, testing::Contains(slice(oracle.expected(), 1, callers_of_lambda)));
}

#ifdef __x86_64__
struct Spin {
    Oracle oracle;
    volatile bool spinning = false;
    volatile bool interrupted = false;
};

// An NMI gives no sample if it finds another task on the CPU, or a switch under way.
std::vector<Chain> send_nmis_until_sampled(Sampler& nmis, std::size_t count) {
    std::vector<Chain> chains;
    EXPECT_TRUE(eventually([&] {
        write_file("/proc/sysrq-trigger", "l");
        std::ranges::move(nmis.take(), std::back_inserter(chains));
        return chains.size() >= count;
    }));
    return chains;
}

TEST_F(Contexts, RealNmi) {
    if (std::thread::hardware_concurrency() < 2) {
        GTEST_SKIP() << "one CPU must send the NMI to another";
    }
    in_child([&] {
        Spin spin;
        Sampler nmis(tracepoint("nmi/nmi_handler"));
        std::vector<Chain> chains;
        std::jthread sender([&] {
            pin_to(0);
            eventually([&] { return bool(spin.spinning); });
            chains = send_nmis_until_sampled(nmis, 3);
            spin.interrupted = true;
        });
        pin_to(1);
        library.hop()(
            [](void* argument) {
                auto* spin = static_cast<Spin*>(argument);
                for (spin->spinning = true; !spin->interrupted;) {
                }
                spin->oracle.capture();
            },
            &spin);
        sender.join();
        for (const Chain& chain : chains) {
            EXPECT_EQ(slice(chain, 1, callers_of_lambda),
                      slice(spin.oracle.expected(), 1, callers_of_lambda));
        }
    });
}

// Until entry code has saved the registers, perf passes those of the system call before.
TEST_F(Contexts, NmiInEntryCodeIsLeftToTheKernelsWalker) {
    if (std::thread::hardware_concurrency() < 2) {
        GTEST_SKIP() << "one CPU must send the NMI to another";
    }
    in_child([&] {
        Sampler nmis(tracepoint("nmi/nmi_handler"));
        std::atomic<bool> is_done = false;
        const std::uint64_t before = module_status().stock_samples;
        std::uint64_t samples = 0;
        std::jthread sender([&] {
            pin_to(0);
            EXPECT_TRUE(eventually([&] {
                samples += send_nmis_until_sampled(nmis, 1).size();
                return samples >= 10 && module_status().stock_samples > before;
            }));
            is_done = true;
        });
        pin_to(1);
        while (!is_done) {
            system_call(SYS_getpid);
        }
        sender.join();
        EXPECT_LT(module_status().stock_samples - before, samples);
    });
}
#else
// perf inserts LR as a leaf's caller, and asks for that register alone.
TEST_F(Contexts, LinkRegisterIsWithheldOnlyWhereItWouldDoubleAFrame) {
    const auto sampled_lr = [&](std::uint64_t more_registers, const auto& trigger) {
        perf_event_attr event = tracepoint("syscalls/sys_enter_getppid");
        event.sample_type |= PERF_SAMPLE_REGS_USER;
        event.sample_regs_user = 1ULL << PERF_REG_ARM64_LR | more_registers;
        Sampler sampler(event);
        trigger();
        return sampler.take_samples().at(0).rest.at(1);
    };
    const auto with_table = [] { Oracle::trigger(); };
    EXPECT_EQ(sampled_lr(0, with_table), 0);
    EXPECT_NE(sampled_lr(1ULL << perf_pc, with_table), 0);
    EXPECT_NE(sampled_lr(0, getppid), 0) << "libc has no table, so perf must still repair";
}
#endif

TEST_F(Contexts, UprobeAtAFunctionsFirstByte) {
    Oracle oracle;
    Sampler probe(uprobe(path, library.offset_of("hop_inner"), false));
    sample_through(library.hop(), oracle);
    Chain expected = slice(oracle.expected(), 1, callers);
    expected[0] = library.base() + library.offset_of("hop_inner");
    EXPECT_THAT(slice(probe.take_last(), 0, callers), ElementsAreArray(expected));
}

// backtrace(3) cannot see past the trampoline, so it is asked before the probes are there.
TEST_F(Contexts, ThroughUretprobeTrampolines) {
    Oracle oracle;
    sample_through(library.hop(), oracle);
    const Chain expected = oracle.expected();

    Sampler inner(uprobe(path, library.offset_of("hop_inner"), true));
    const Sampler outer(uprobe(path, library.offset_of("hop"), true));
    sample_through(library.hop(), oracle);
    ASSERT_NE(slice(oracle.expected(), 1, callers), slice(expected, 1, callers));
    EXPECT_THAT(slice(oracle.kernel(), 1, callers), ElementsAreArray(slice(expected, 1, callers)));
    EXPECT_THAT(slice(inner.take_last(), 0, callers - 1),
                ElementsAreArray(slice(expected, 2, callers - 1)));
}

// The probed instruction runs in a slot, and the return goes through a trampoline.
// Late in the trampoline's system call only the kernel's own stack has the return address, so a
// stack may be cut there. That is about 4% of these samples under KASAN.
TEST_F(Contexts, TimerSampleWithinAProbeHasItsCallers) {
    in_child([&] {
        // The first can be a push, which the kernel emulates.
        const Sampler entry(
            uprobe(path, library.offset_of("hop_inner") + second_instruction, false));
        const Sampler exit(uprobe(path, library.offset_of("hop_inner"), true));
        perf_event_attr event = cpu_clock(300'000);
        event.sample_type |= PERF_SAMPLE_REGS_USER;
        event.sample_regs_user = 1ULL << perf_pc;
        Sampler sampler(event);
        library.hop()([](void*) {}, nullptr);
        const std::string maps = read_file("/proc/self/maps");
        const std::uint64_t probe_page =
            std::stoull(maps.substr(maps.rfind('\n', maps.find("[uprobes]")) + 1), nullptr, 16);
        const std::uint64_t in_hop = library.base() + library.offset_of("hop");
        int in_probe = 0;
        int right = 0;
        for (int round = 0; round < 2000 && in_probe < 200; round++) {
            for (int call = 0; call < 20; call++) {
                library.hop()([](void*) {}, nullptr);
            }
            for (const Sample& sample : sampler.take_samples()) {
                const auto is_in_hop = [&](std::uint64_t address) { return address - in_hop < 64; };
                const std::uint64_t offset = sample.rest.back() - probe_page;
                if (offset >= 4096) {
                    continue;
                }
                in_probe++;
                if (std::ranges::any_of(slice(sample.chain, 1, 2), is_in_hop)) {
                    right++;
                } else {
                    EXPECT_EQ(static_cast<int>(offset), after_trampolines_syscall);
                    EXPECT_EQ(sample.chain.size(), 1) << describe(sample.chain);
                }
            }
        }
        std::printf("# %d of %d samples in the probes' page have their callers\n", right, in_probe);
        EXPECT_GE(in_probe, 20);
        EXPECT_GE(right, in_probe * 85 / 100);
    });
}

// The kernel keeps its record of a probed call that longjmp has left. The next call from this
// frame uses the same stack slot, for a return address that has no rule and is no trampoline.
TEST_F(Contexts, UretprobeLeftByLongjmpChangesNoLaterFrame) {
    in_child([&] {
        static std::jmp_buf back;
        Oracle oracle;
        const Sampler probe(uprobe(path, library.offset_of("hop"), true));
        auto* unprobed = reinterpret_cast<Hop*>(library.base() + library.offset_of("hop_inner"));
        if (setjmp(back) == 0) {
            library.hop()([](void*) { std::longjmp(back, 1); }, nullptr);
        }
        unprobed([](void* argument) { static_cast<Oracle*>(argument)->capture(); }, &oracle);
        EXPECT_EQ(oracle.difference_in_first(callers), "");
    });
}

TEST_F(Contexts, UretprobeFromBeforeInsmod) {
    in_child([&] {
        Oracle oracle;
        sample_through(library.hop(), oracle);
        const Chain expected = slice(oracle.expected(), 1, callers);

        const Sampler probe(uprobe(path, library.offset_of("hop_inner"), true));
        sample_through(library.hop(), oracle);
        reload_module();
        settle_module();
        sample_through(library.hop(), oracle);
        EXPECT_THAT(slice(oracle.kernel(), 1, callers), ElementsAreArray(expected));
    });
}

TEST_F(Contexts, EventsOwnDepthLimit) {
    for (const std::uint16_t limit : {1, 2, 3, 4}) {
        perf_event_attr event = tracepoint("syscalls/sys_enter_getppid");
        event.sample_max_stack = limit;
        Oracle oracle(event);
        sample_through(library.hop(), oracle);
        ASSERT_EQ(oracle.kernel().size(), limit);
        EXPECT_EQ(slice(oracle.kernel(), 1, limit - 1), slice(oracle.expected(), 1, limit - 1));
    }
}

// The two halves of a callchain share one limit, and the kernel's comes first.
TEST_F(Contexts, KernelFramesCanLeaveNoRoom) {
    const sframe_status before = module_status();
    // Unlike a system call's own tracepoint, this one has kernel frames.
    perf_event_attr event = tracepoint("raw_syscalls/sys_exit");
    event.exclude_callchain_kernel = 0;
    event.sample_max_stack = 1;
    Sampler sampler(event);
    library.hop()([](void*) { Oracle::trigger(); }, nullptr);

    const auto kernel_address = testing::Gt(std::uint64_t{1} << 63);
    EXPECT_THAT(sampler.take_last(), testing::ElementsAre(kernel_address));
    EXPECT_EQ(module_status().samples, before.samples);
    EXPECT_GT(module_status().stock_samples, before.stock_samples);
}

TEST_F(Contexts, SystemsDepthLimit) {
    const std::string limit = "/proc/sys/kernel/perf_event_max_stack";
    const std::string old_limit = read_file(limit);
    const auto set_limit = [&](const std::string& value) {
        // Events that were just closed can keep it busy.
        return eventually([&] { return shell("echo " + value + " >" + limit).status == 0; });
    };
    const std::uint64_t cut_before = module_status().ends[SFRAME_END_DEPTH];
    ASSERT_TRUE(set_limit("3"));
    {
        Oracle oracle;
        sample_through(library.hop(), oracle);
        EXPECT_EQ(oracle.kernel().size(), 3);
        EXPECT_EQ(oracle.difference_in_first(2), "");
    }
    EXPECT_TRUE(set_limit(std::to_string(std::stoi(old_limit))));
    EXPECT_EQ(module_status().ends[SFRAME_END_DEPTH], cut_before + 1);
}

// These programs are not position-independent, so two runs have the same addresses.
Chain stack_of(const std::string& program) {
    return last_sample_of(subject(program), "raw_syscalls/sys_enter");
}

TEST_F(Contexts, FramePointerProgramKeepsItsStack) {
    const std::uint64_t frames_before = module_status().fp_frames;
    const Chain with_module = stack_of("frame_pointers");
    EXPECT_GT(module_status().fp_frames, frames_before + 10);
    unload_module();
    EXPECT_GT(with_module.size(), 10);
    // The stock walker ends with the word above _start's frame record.
    Chain stock = stack_of("frame_pointers");
    ASSERT_EQ(stock.back(), return_address_of_start);
    stock.pop_back();
    EXPECT_EQ(with_module, stock);
}

TEST_F(Contexts, ThirtyTwoBitProgramKeepsTheStockWalker) {
    const std::uint64_t stock_before = module_status().stock_samples;
    const Chain with_module = stack_of("frame_pointers32");
    EXPECT_GT(module_status().stock_samples, stock_before);
    unload_module();
#ifdef __aarch64__
    // The stock walker follows only the frames of Arm's old calling standard, which clang lacks.
    EXPECT_GT(with_module.size(), 1);
#else
    EXPECT_GT(with_module.size(), 10);
#endif
    EXPECT_EQ(with_module, stack_of("frame_pointers32"));
}

class WildStacks : public ModuleTest, public testing::WithParamInterface<std::string> {
protected:
    Chain sample(std::uint64_t sp, std::uint64_t fp) {
        Sampler sampler(tracepoint("syscalls/sys_enter_getppid"));
        const std::uint64_t address = library.base() + library.offset_of("call_with");
        pc = reinterpret_cast<std::uint64_t (*)(std::uint64_t, std::uint64_t)>(address)(sp, fp);
        return sampler.take_last();
    }

    const Library library{subject("wild-" + GetParam() + ".so")};
    std::uint64_t pc = 0;
};

TEST_P(WildStacks, UnreadableStackEndsTheWalk) {
    const std::uint64_t walks_before = module_status().samples;
    const std::array<std::uint64_t, 7> addresses{
        0, 0x10000000000, 0x7ffffffffff9, 0x8000000000000000, 0xffffffff81000000, ~7ULL, ~15ULL};
    for (const std::uint64_t address : addresses) {
        const Chain chain = sample(address, address);
        EXPECT_EQ(chain, Chain{pc}) << address;
    }
    EXPECT_EQ(module_status().samples, walks_before + addresses.size());
}

TEST_P(WildStacks, CycleEndsTheWalk) {
    sample(0, 0);
    // Two frames that name each other, and then zeros.
    std::array<std::uint64_t, 8> stack{0, pc, 0, pc};
    stack[0] = reinterpret_cast<std::uintptr_t>(&stack[2]);
    stack[2] = reinterpret_cast<std::uintptr_t>(&stack[0]);
    const Chain chain = sample(stack[2] + sizeof(pc), stack[2]);
    EXPECT_GE(chain.size(), 2);
    EXPECT_LE(chain.size(), 6);
}

#ifdef __aarch64__
TEST_P(WildStacks, TagOfAStackIsIgnored) {
    sample(0, 0);
    const std::array<std::uint64_t, 8> stack{0, pc};
    const std::uint64_t tagged = reinterpret_cast<std::uintptr_t>(stack.data()) | 0x5aULL << 56;
    EXPECT_EQ(sample(tagged + sizeof(pc), tagged), (Chain{pc, pc}));
    in_child([&] {
        check(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0), "prctl");
        EXPECT_EQ(sample(tagged + sizeof(pc), tagged), (Chain{pc, pc}));
    });
}
#endif

INSTANTIATE_TEST_SUITE_P(Rule, WildStacks, testing::Values("sp", "fp", "none"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace selftest
