// SPDX-License-Identifier: GPL-2.0-or-later
// Reads `perf script -F tid,ip,dso` and prints the number of samples that have a user stack, and
// how many of those end in a process's or a thread's first function. libdw decides which those are.
#include <iostream>
#include <map>
#include <sstream>

#include "oracle/libdw_rules.hpp"

namespace {

// ld.so's entry code has no CFI to say that it is outermost. It is no longer than this.
constexpr std::uint64_t entry_code_bytes = 64;

struct Frame {
    std::uint64_t offset = 0;
    std::string path;
};

class Module {
public:
    explicit Module(const std::string& path) : elf_(sframe::ElfFile::open(path)), libdw_(elf_) {}

    // A return address can lie just past its function, and perf's own unwinder reports it less one.
    bool is_outermost(std::uint64_t offset) const {
        const auto address = elf_.address_of_offset(offset);
        const bool is_loader = elf_.name().find("/ld-linux") != std::string::npos;
        return address && (libdw_.is_outermost(*address) || libdw_.is_outermost(*address - 1) ||
                           (is_loader && *address - elf_.entry() < entry_code_bytes));
    }

private:
    sframe::ElfFile elf_;
    oracle::Libdw libdw_;
};

// Frames are lines such as "\t  27249 (/usr/lib/libc.so.6)"; other lines separate samples.
std::vector<Frame> last_frames(std::istream& script) {
    std::vector<Frame> frames;
    bool in_sample = false;
    for (std::string line; std::getline(script, line);) {
        const std::size_t open = line.find('(');
        if (!line.starts_with('\t') || open == std::string::npos) {
            in_sample = false;
            continue;
        }
        if (!std::exchange(in_sample, true)) {
            frames.emplace_back();
        }
        std::istringstream(line) >> std::hex >> frames.back().offset;
        frames.back().path = line.substr(open + 1, line.rfind(')') - open - 1);
    }
    std::erase_if(frames, [](const Frame& frame) { return frame.path == "[kernel.kallsyms]"; });
    return frames;
}

}  // namespace

int main() {
    try {
        const std::vector<Frame> frames = last_frames(std::cin);
        std::map<std::string, Module> modules;
        std::size_t complete = 0;
        for (const Frame& frame : frames) {
            if (access(frame.path.c_str(), R_OK) == 0) {
                const Module& module = modules.try_emplace(frame.path, frame.path).first->second;
                complete += module.is_outermost(frame.offset) ? 1 : 0;
            }
        }
        std::cout << frames.size() << '\t' << complete << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 2;
    }
}
