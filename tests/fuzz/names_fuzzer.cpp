// SPDX-License-Identifier: GPL-2.0-or-later
// A whole file, as the profiler's reader names it, and as a reply from that reader.
#include "fuzz/checks.hpp"
#include "symbols/messages.hpp"

namespace {

using namespace sframe;
using namespace sframe::symbols;

void read_and_pass_on(const File& file, const Question& question) {
    Names names;
    try {
        // The file is also its own debug file, whatever that is called.
        names = read_names(file, question, {[&](const std::string&) { return file; }});
    } catch (const FileError&) {
        return;
    }
    const Names passed_on = decode_names(encode(names), question);
    for (const auto& [offset, place] : names.places) {
        require(question.is_jit_map || !place.frames.empty());
        require(passed_on.places.at(offset).frames.size() == place.frames.size());
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const File file = File::from_bytes({data, size}, "input");
    Question question{"input", false, {}};
    for (std::size_t offset = 0; offset < size; offset += 1 + size / 256) {
        question.offsets.push_back(offset);
    }
    read_and_pass_on(file, question);
    question.is_jit_map = true;
    read_and_pass_on(file, question);
    try {
        decode_names(as_text({data, size}), question);
    } catch (const std::exception&) {
        return 0;
    }
    return 0;
}
