// SPDX-License-Identifier: GPL-2.0-or-later
// Compiling and looking up in large tables.
#include <random>

#include "bench/libsframe.hpp"
#include "bench/native.hpp"
#include "bench/report.hpp"
#include "bench/walker.hpp"
#include "gen/encoder.hpp"

namespace bench {
namespace {

constexpr std::uint64_t section_address = 1 << 30;
constexpr std::size_t num_addresses = 1 << 20;
constexpr std::size_t walk_depth = 100;

// Functions with a prologue, a body and an epilogue: 8 rows and 400 bytes on average.
class Synthetic {
public:
    explicit Synthetic(std::size_t min_rows) {
        const sframe::Arch& arch = sframe::x86_64();
        sframe::RuleMap rules;
        for (; rules.size() < min_rows; code_bytes += 16 - code_bytes % 16) {
            const std::uint64_t end = code_bytes + 32 + random() % 736;
            const int pushes = random() % 7;
            const auto add = [&](std::uint64_t size, int cfa_offset) {
                rules.append({code_bytes, code_bytes + size}, sframe::sp_rule(arch, cfa_offset));
                code_bytes += size;
            };
            for (int i = 0; i <= pushes; i++) {
                add(i < pushes ? 2 : 16 - 2 * pushes, 8 + 8 * i);
            }
            add(end - 2 * pushes - code_bytes, 64 + 16 * (random() % 40));
            for (int i = pushes; i > 0; i--) {
                add(2, 8 * i);
            }
        }
        section = encode(arch, sframe::gen::Dialect::standard, rules, section_address).section;
        verdict = compile();
        require(bool(verdict.table), "the table compiles");
    }

    sframe::Verdict compile() const {
        sframe_section header{};
        sframe_refusal refusal{};
        require(
            sframe_read_header(&header, section.data(), section.size(), section_address, &refusal),
            "the header is read");
        return sframe::compile_table(header, {SFRAME_ABI_AMD64, 1, {{0, 0, code_bytes}}});
    }

    std::int32_t cfa_offset(std::uint64_t address) const {
        const sframe_rule* rule = sframe_lookup(verdict.table.get(), address);
        return rule ? rule->cfa.offset : 0;
    }

    std::uint64_t any_address() { return random() % code_bytes; }

    std::mt19937 random{1};
    std::uint64_t code_bytes = 0;
    std::vector<std::uint8_t> section;
    sframe::Verdict verdict;
};

double lookup_time(const std::vector<std::uint64_t>& addresses, const auto& look_up) {
    return best_time([&](benchmark::State& state) {
        // Each waits for the one before, as the frames of a walk do.
        for (std::size_t next = 0; state.KeepRunning();) {
            next += 1 + (look_up(addresses[next % num_addresses]) & 1);
            benchmark::DoNotOptimize(next);
        }
    });
}

double compile_time(const Synthetic& table) {
    return best_time([&](benchmark::State& state) {
        while (state.KeepRunning()) {
            benchmark::DoNotOptimize(table.compile());
        }
    });
}

// A stack of frames from all over the table, walked again and again.
double frame_time(Synthetic& table) {
    std::vector<std::uint64_t> expected;
    std::vector<std::uint64_t> stack;
    for (std::int32_t frame_bytes = 0; expected.size() < walk_depth;) {
        const std::uint64_t address = table.any_address();
        if (table.cfa_offset(address) &&
            table.cfa_offset(address) == table.cfa_offset(address - 1)) {
            stack.resize(stack.size() + frame_bytes / sizeof(stack[0]), address);
            frame_bytes = table.cfa_offset(address);
            expected.push_back(address);
        }
    }
    const sframe_host_mapping mapping{0, table.code_bytes, 0, table.verdict.table.get()};
    sframe_host host{};
    host.registers[SFRAME_AMD64_RA] = expected[0];
    host.stack = reinterpret_cast<const u8*>(stack.data());
    host.stack_size = stack.size() * sizeof(stack[0]);
    host.mappings = &mapping;
    host.num_mappings = 1;

    Walker walker(host);
    const double time = best_time([&](benchmark::State& state) {
        while (state.KeepRunning()) {
            walker.walk(walk_depth);
        }
    });
    require(walker.chain() == expected, "the synthetic stack is walked right");
    return time / walk_depth;
}

}  // namespace

void report_lookups() {
    Synthetic small(100'000);
    Synthetic large(1'000'000);
    const Libsframe libsframe(large.section);
    const auto theirs = [&](std::uint64_t address) {
        return libsframe.cfa_offset(address - section_address);
    };
    const auto ours = [&](std::uint64_t address) { return large.cfa_offset(address); };
    std::vector<std::uint64_t> addresses(num_addresses);
    for (std::uint64_t& address : addresses) {
        address = large.any_address();
        require(ours(address) == theirs(address), "look-ups agree with libsframe");
    }
    const double our_time = lookup_time(addresses, ours);
    const double their_time = lookup_time(addresses, theirs);
    report("A random look-up in 1,000,000 rows", "libsframe", our_time, their_time, "ns",
           as_fast(our_time, their_time), "at least 3x");

    const auto growth = [](const std::string& what, double more, double fewer, const char* unit,
                           const char* target) {
        report("1,000,000 rows: " + what, "100,000 rows", more, fewer, unit, times(more, fewer),
               target);
    };
    growth("compiling", compile_time(large) / 1e6, compile_time(small) / 1e6, "ms", "at most 12x");
    growth("memory", large.verdict.table->bytes, small.verdict.table->bytes, "B", "at most 12x");
    growth("a frame", frame_time(large), frame_time(small), "ns", "at most 1.5x");
}

}  // namespace bench
