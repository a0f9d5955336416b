// SPDX-License-Identifier: GPL-2.0-or-later
// An .eh_frame or .debug_frame section, read for each machine and turned into rules.
#include "cfi/eh_frame.hpp"
#include "fuzz/checks.hpp"

namespace {

using namespace sframe::cfi;

void read_all(const Input& input) {
    const EhFrame frame(input);
    RowReader rows(frame);
    for (const Fde& fde : frame.fdes()) {
        std::uint64_t reached = fde.start;
        rows.start(fde);
        while (const Row* row = rows.next()) {
            require(row->start == reached && row->start < row->end && row->end <= fde.end());
            reached = row->end;
            const std::uint64_t end = rule_end(*row, row->start);
            require(end > row->start && end <= row->end);
            const sframe_rule rule = to_rule(*row, row->start);
            require_usable(rule.kind == SFRAME_RULE_NONE ? nullptr : &rule);
        }
        require(reached == fde.end() || !rows.error().empty());
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    constexpr std::uint64_t address = 1 << 20;
    read_all({sframe::x86_64(), {data, size}, address, false});
    read_all({sframe::arm64(false), {data, size}, address, true});
    read_all({sframe::arm64(true), {data, size}, address, false});
    read_all({sframe::x86_64(), {data, size}, 0, false, Format::debug_frame});
    read_all({sframe::arm64(true), {data, size}, 0, false, Format::debug_frame});
    return 0;
}
