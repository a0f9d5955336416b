// SPDX-License-Identifier: GPL-2.0-or-later
// The rewriter: it cuts off no code, and writes no function that the module leaves out.
#include <algorithm>
#include <array>

#include "fix/fix.hpp"
#include "fuzz/checks.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sframe;
    try {
        const ElfFile elf(File::from_bytes({data, size}, "input"));
        constexpr std::array dialects{gen::Dialect::extended, gen::Dialect::standard,
                                      gen::Dialect::version2};
        const gen::Dialect dialect = dialects.at(size % dialects.size());
        const fix::Repair repair = fix::plan_repair(elf, dialect);
        if (!repair.rewrite || repair.rewrite->size() > max_bytes) {
            return 0;
        }
        require(repair.rewrite->kept_bytes <= size);
        std::vector<std::uint8_t> result(data, data + repair.rewrite->kept_bytes);
        result.resize(repair.rewrite->size());
        for (const fix::Patch& patch : repair.rewrite->patches) {
            std::ranges::copy(patch.bytes, result.begin() + patch.offset);
        }
        const Verdict verdict = load_table(result);
        require(!verdict.table || verdict.bad_functions.empty());
        for (const Segment& segment : elf.segments()) {
            const bool is_code = segment.type == PT_LOAD && (segment.flags & PF_X) != 0;
            require(!is_code || segment.file_size == 0 ||
                    segment.offset + segment.file_size <= repair.rewrite->kept_bytes);
        }
    } catch (const FileError&) {
        return 0;
    }
    return 0;
}
