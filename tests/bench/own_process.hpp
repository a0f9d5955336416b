// SPDX-License-Identifier: GPL-2.0-or-later
// What the core needs to walk the benchmark's own stack.
#pragma once

#include <list>

#include "bench/report.hpp"
#include "core/core.hpp"
#include "core/host.h"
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

}  // namespace bench
