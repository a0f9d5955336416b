// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/names.hpp"

#include "symbols/code_file.hpp"
#include "symbols/jit_map.hpp"

namespace sframe::symbols {

Names read_names(const File& file, const Question& question, const Roots& roots) {
    Names names;
    if (question.is_jit_map) {
        const JitMap map(as_text(file.bytes()));
        for (const std::uint64_t address : question.offsets) {
            Frames& frames = names.places[address].frames;
            if (const std::string* name = map.find(address)) {
                frames.push_back({*name});
            }
        }
        return names;
    }
    CodeFile code(file, roots);
    names.build_id = code.build_id();
    for (const std::uint64_t offset : question.offsets) {
        names.places[offset] = {code.frames_at(offset), code.has_rule(offset),
                                code.is_signal_trampoline(offset),
                                code.precedes_planted_return(offset)};
    }
    return names;
}

}  // namespace sframe::symbols
