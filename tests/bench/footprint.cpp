// SPDX-License-Identifier: GPL-2.0-or-later
// A QEMU plugin. It counts what an x86-64 guest's kernel touches between two marks, which
// instruction counts hide: cache lines, user-access windows and fences.
#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "bench/marks.hpp"
#include "bench/report.hpp"

// Debian has no header for version 1 of the interface.
extern "C" {
struct Block;
struct Instruction;
using OnExecute = void(unsigned cpu, void* data);
using OnAccess = void(unsigned cpu, std::uint32_t access, std::uint64_t address, void* data);

void qemu_plugin_register_vcpu_tb_trans_cb(std::uint64_t id, void (*)(std::uint64_t, Block*));
void qemu_plugin_register_vcpu_insn_exec_cb(Instruction*, OnExecute*, int flags, void* data);
void qemu_plugin_register_vcpu_mem_cb(Instruction*, OnAccess*, int flags, int kinds, void* data);
std::size_t qemu_plugin_tb_n_insns(const Block*);
Instruction* qemu_plugin_tb_get_insn(const Block*, std::size_t index);
const char* qemu_plugin_insn_data(const Instruction*);
std::size_t qemu_plugin_insn_size(const Instruction*);
std::uint64_t qemu_plugin_insn_vaddr(const Instruction*);

int qemu_plugin_version = 1;
}

namespace bench {
namespace {

constexpr std::uint64_t line_bytes = 64;
constexpr int reads_and_writes = 3;
constexpr std::string_view long_nop = "\x0f\x1f\x80";
constexpr std::string_view stac = "\x0f\x01\xcb";
constexpr std::string_view lfence = "\x0f\xae\xe8";

struct Footprint {
    std::set<std::uint64_t> data_lines;
    std::set<std::uint64_t> code_lines;
    int windows = 0;
    int fences = 0;
};

bool is_counting;
Footprint footprint;
std::map<Mark, std::vector<Footprint>> footprints;

void report_all() {
    const auto row = [](std::string_view what, std::string_view unit, const auto& count) {
        // A timer tick falls in a few of the samples.
        const auto median = [&](Mark which) {
            std::vector<Footprint>& all = footprints[which];
            require(!all.empty(), "the guest has run each mark");
            std::ranges::sort(all, {}, count);
            return double(std::invoke(count, all[all.size() / 2]));
        };
        const double stock = median(Mark::end_stock);
        for (const auto& [which, state] :
             {std::pair{Mark::end_warm, "warm"}, {Mark::end_first, "no rule cached"}}) {
            report(fmt::format("{} of a 20-deep sample, {}", what, state),
                   "stock walker, frame pointers", median(which), stock, unit,
                   times(median(which), stock), "report");
        }
    };
    row("Data", "lines", [](const Footprint& one) { return one.data_lines.size(); });
    row("Code", "lines", [](const Footprint& one) { return one.code_lines.size(); });
    row("User-access windows", "stac", &Footprint::windows);
    row("Fences", "lfence", &Footprint::fences);
}

void on_mark(unsigned, void* data) {
    const auto which = Mark(reinterpret_cast<std::uintptr_t>(data));
    is_counting = which == Mark::begin;
    if (which == Mark::report) {
        report_all();
    } else if (!is_counting) {
        footprints[which].push_back(footprint);
    }
    footprint = {};
}

void on_code(unsigned, void* address) {
    if (is_counting) {
        footprint.code_lines.insert(reinterpret_cast<std::uintptr_t>(address) / line_bytes);
    }
}

void on_access(unsigned, std::uint32_t, std::uint64_t address, void*) {
    if (is_counting) {
        footprint.data_lines.insert(address / line_bytes);
    }
}

void count_one(unsigned, void* counter) {
    ++*static_cast<int*>(counter);
}

void instrument(Instruction* instruction) {
    const std::string_view code(qemu_plugin_insn_data(instruction),
                                qemu_plugin_insn_size(instruction));
    const std::uint64_t address = qemu_plugin_insn_vaddr(instruction);
    const auto call = [&](OnExecute* callback, auto data) {
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, callback, 0,
                                               reinterpret_cast<void*>(data));
    };
    if (code.starts_with(long_nop)) {
        std::uint32_t operand = 0;
        std::memcpy(&operand, code.data() + long_nop.size(), sizeof(operand));
        if (operand >> 8 == mark_signature >> 8) {
            call(on_mark, std::uintptr_t{operand & 0xff});
        }
    }
    if (std::int64_t(address) >= 0) {
        return;
    }
    call(on_code, address);
    qemu_plugin_register_vcpu_mem_cb(instruction, on_access, 0, reads_and_writes, nullptr);
    if (code == stac || code == lfence) {
        call(count_one, code == stac ? &footprint.windows : &footprint.fences);
    }
}

void on_translation(std::uint64_t, Block* block) {
    for (std::size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
        instrument(qemu_plugin_tb_get_insn(block, i));
    }
}

}  // namespace
}  // namespace bench

extern "C" int qemu_plugin_install(std::uint64_t id, const void*, int, char**) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, bench::on_translation);
    return 0;
}
