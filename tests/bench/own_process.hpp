// SPDX-License-Identifier: GPL-2.0-or-later
// Walks the benchmark's own stack with the core.
#pragma once

#include <list>

#include "bench/report.hpp"
#include "bench/walker.hpp"
#include "gen/generate.hpp"

namespace bench {

// Generated tables for files that this process has loaded.
struct Tables {
    std::list<sframe::Verdict> verdicts;
    std::vector<sframe_host_mapping> mappings;

    void add(const std::string& path, std::uint64_t base) {
        const auto elf = sframe::ElfFile::open(path);
        const auto table = sframe::gen::generate(elf, sframe::gen::Dialect::standard);
        sframe_layout layout{};
        sframe_section section{};
        sframe_refusal refusal{};
        require(sframe::read_layout(elf.file().bytes(), SFRAME_ABI_AMD64, layout, refusal) &&
                    sframe_read_header(&section, table.section.data(), table.section.size(),
                                       table.address, &refusal),
                path);
        const auto& verdict = verdicts.emplace_back(sframe::compile_table(section, layout.code));
        for (const auto& code : std::span(layout.code.segments, layout.code.num_segments)) {
            const std::uint64_t start = base + code.address;
            mappings.push_back({start, start + code.size, code.offset, verdict.table.get()});
        }
    }

    // It reads all of this process's memory, at its own addresses.
    sframe_host host() const {
        sframe_host host{};
        host.stack_size = UINT64_MAX;
        host.mappings = mappings.data();
        host.num_mappings = mappings.size();
        return host;
    }
};

[[gnu::always_inline]] inline void walk_with_core(sframe_host& host, Walker& walker,
                                                  std::size_t depth = Walker::max_depth) {
    asm volatile("lea 0(%%rip), %%rax; mov %%rax, %0; mov %%rsp, %1; mov %%rbp, %2"
                 : "=m"(host.registers[SFRAME_AMD64_RA]), "=m"(host.registers[SFRAME_AMD64_SP]),
                   "=m"(host.registers[SFRAME_AMD64_FP])
                 :
                 : "rax");
    walker.walk(depth);
}

}  // namespace bench
