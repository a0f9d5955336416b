// SPDX-License-Identifier: GPL-2.0-or-later
// same-sample HZ COMMAND...: takes the callchain, the registers and the stack in each sample,
// unwinds the copy with libdw, and compares the two frame by frame.
//
// Prints, with tabs: samples, those that libdw unwinds to the end, and how many of those are
// identical. The first differences go to standard error.
#include <elfutils/libdwfl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include <fmt/format.h>

#include "base/output.hpp"
#include "oracle/libdw_rules.hpp"
#include "oracle/recording.hpp"

namespace oracle {
namespace {

constexpr pid_t any_thread = 1;
constexpr std::size_t max_frames = 4096;
constexpr std::size_t max_differences_shown = 3;

std::string copy_of_vdso() {
    const int file = memfd_create("vdso", 0);
    sframe::write_all(file, sframe::own_vdso().bytes(), "vdso");
    return fmt::format("/proc/self/fd/{}", file);
}

struct Module {
    explicit Module(const std::string& path) : elf(sframe::ElfFile::open(path)), libdw(elf) {}

    sframe::ElfFile elf;
    Libdw libdw;
    std::uint64_t bias = 0;
};

class Unwinder {
public:
    explicit Unwinder(const std::vector<Mapping>& mappings) {
        for (const Mapping& mapping : mappings) {
            if (mapping.path == "[vdso]") {
                report(copy_of_vdso(), mapping);
            } else if (access(mapping.path.c_str(), R_OK) == 0) {
                report(mapping.path, mapping);
            }
        }
        if (dwfl_report_end(dwfl_.get(), nullptr, nullptr) != 0 ||
            !dwfl_attach_state(dwfl_.get(), nullptr, any_thread, &thread_callbacks, this)) {
            throw std::runtime_error(dwfl_errmsg(-1));
        }
    }

    // Empty unless each frame has CFI, and that of the last says that it is outermost. With none,
    // libdw guesses that there is a frame pointer.
    Chain unwind(const Sample& sample) {
        sample_ = &sample;
        Chain chain;
        dwfl_getthread_frames(dwfl_.get(), any_thread, add_frame, &chain);
        bool reached_end = false;
        for (std::size_t index = 0; index < chain.size(); index++) {
            const std::uint64_t address = chain[index] - (index > 0 ? 1 : 0);
            const auto module = modules_.find(dwfl_addrmodule(dwfl_.get(), address));
            if (module == modules_.end() ||
                !module->second.libdw.has_cfi(address - module->second.bias)) {
                return {};
            }
            reached_end = module->second.libdw.is_outermost(address - module->second.bias);
        }
        return reached_end ? chain : Chain{};
    }

    std::string describe(const Chain& chain) const {
        std::string text;
        for (const std::uint64_t address : chain) {
            const auto module = modules_.find(dwfl_addrmodule(dwfl_.get(), address));
            text += module == modules_.end()
                        ? fmt::format("  {:#x}\n", address)
                        : fmt::format("  {} {:#x}\n", module->second.elf.name(),
                                      address - module->second.bias);
        }
        return text;
    }

private:
    void report(const std::string& path, const Mapping& mapping) {
        const sframe::ElfFile elf = sframe::ElfFile::open(path);
        const auto code = std::ranges::find_if(elf.segments(), [](const sframe::Segment& segment) {
            return segment.type == PT_LOAD && (segment.flags & PF_X) != 0;
        });
        const std::uint64_t bias = mapping.address - mapping.offset + code->offset - code->address;
        Dwfl_Module* module = dwfl_report_elf(dwfl_.get(), "", path.c_str(), -1, bias, true);
        if (module == nullptr) {
            throw sframe::FileError(path, dwfl_errmsg(-1));
        }
        modules_.try_emplace(module, path).first->second.bias = bias;
    }

    static int add_frame(Dwfl_Frame* frame, void* argument) {
        Chain& chain = *static_cast<Chain*>(argument);
        dwfl_frame_pc(frame, &chain.emplace_back(), nullptr);
        return chain.size() < max_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
    }

    static pid_t next_thread(Dwfl*, void* self, void** thread) {
        return std::exchange(*thread, self) == nullptr ? any_thread : 0;
    }

    static bool read_memory(Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
        const Sample& sample = *static_cast<Unwinder*>(self)->sample_;
        const std::uint64_t offset = address - sample.registers[sp_number];
        if (!sframe_fits(offset, sizeof(*word), sample.stack.size())) {
            return false;
        }
        std::memcpy(word, &sample.stack[offset], sizeof(*word));
        return true;
    }

    static bool set_registers(Dwfl_Thread* thread, void* self) {
        const auto& registers = static_cast<Unwinder*>(self)->sample_->registers;
        dwfl_thread_state_register_pc(thread, registers[pc_number]);
        return dwfl_thread_state_registers(thread, 0, pc_number, registers.data());
    }

    static int no_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*,
                             const char*, GElf_Word, char**) {
        return -1;
    }

    static constexpr Dwfl_Callbacks file_callbacks{nullptr, no_debug_file, nullptr, nullptr};
    static constexpr Dwfl_Thread_Callbacks thread_callbacks{next_thread,   nullptr, read_memory,
                                                            set_registers, nullptr, nullptr};

    std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_{dwfl_begin(&file_callbacks), dwfl_end};
    std::map<Dwfl_Module*, Module> modules_;
    const Sample* sample_ = nullptr;
};

void compare(const Recording& recording) {
    Unwinder unwinder(recording.mappings);
    std::size_t judged = 0;
    std::size_t different = 0;
    for (const Sample& sample : recording.samples) {
        const Chain expected = unwinder.unwind(sample);
        judged += expected.empty() ? 0 : 1;
        if (!expected.empty() && expected != sample.chain && different++ < max_differences_shown) {
            fmt::print(stderr, "kernel:\n{}libdw:\n{}", unwinder.describe(sample.chain),
                       unwinder.describe(expected));
        }
    }
    fmt::print("{}\t{}\t{}\n", recording.samples.size(), judged, judged - different);
}

}  // namespace
}  // namespace oracle

int main(int argc, char** argv) {
    try {
        if (argc < 3 || std::atoi(argv[1]) <= 0) {
            throw std::runtime_error("usage: same-sample HZ COMMAND...");
        }
        oracle::compare(oracle::record(argv + 2, std::atoi(argv[1])));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
