// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/native/walker.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>

#include "gen/generate.hpp"
#include "jit/recognise.hpp"
#include "jit/steppers/runtimes.h"
#include "steps/native/cpu.hpp"
#include "support/process.hpp"

extern "C" {
#include "steps/native/host.h"

// These are declared in jit/steppers/stepper.h, which is not C++.
bool read_user(void* to, __u32 size, __u64 address);
void answer_request(sframe_jit_request* request);
}

namespace {

constexpr std::size_t max_depth = 512;

sframe_host* asking_host = nullptr;

sframe::TablePtr table_for(const std::string& path) {
    const sframe::ElfFile elf(path == "[vdso]" ? sframe::own_vdso() : sframe::File::open(path));
    const sframe::gen::Table table = sframe::gen::generate(elf, sframe::gen::Dialect::extended);
    return sframe::gen::compile_generated(elf, table).table;
}

// A test can start many processes from the same files.
std::map<std::string, sframe::TablePtr> tables;

}  // namespace

struct sframe_host {
    // A walk reads few words, mostly near each other, and a system call for each would take longer
    // than the step itself.
    struct Block {
        static constexpr std::uint64_t size = 4096;

        std::uint64_t address;
        std::array<std::uint8_t, size> bytes;
    };

    struct Runtime {
        sframe_runtime description;
        std::uint64_t base;
        std::string path;
    };

    pid_t pid = 0;
    std::vector<selftest::CodeRegion> regions;
    std::set<std::string> paths;           // that it has been seen to map
    std::vector<std::uint64_t> registers;  // by DWARF's numbers
    std::vector<Block> blocks;             // those read since the last step
    sframe_cache cache{};
    std::vector<Runtime> runtimes;
    sframe_jit_request request{};

    bool copy(u64 address, void* to, std::size_t size) const {
        const iovec here{to, size};
        const iovec there{reinterpret_cast<void*>(address), size};
        return process_vm_readv(pid, &here, 1, &there, 1, 0) == static_cast<ssize_t>(size);
    }
};

bool sframe_host_begin(sframe_host*, u64) {
    return true;
}

void sframe_host_end(sframe_host*) {}

bool sframe_host_read(sframe_host* host, u64 address, u64* word) {
    using Block = sframe_host::Block;
    const u64 offset = address % Block::size;
    if (offset > Block::size - sizeof(*word)) {
        return host->copy(address, word, sizeof(*word));
    }
    auto block = std::ranges::find(host->blocks, address - offset, &Block::address);
    if (block == host->blocks.end()) {
        Block fresh{address - offset, {}};
        if (!host->copy(fresh.address, fresh.bytes.data(), Block::size)) {
            return false;
        }
        block = host->blocks.insert(block, fresh);
    }
    std::memcpy(word, &block->bytes[offset], sizeof(*word));
    return true;
}

u64 sframe_host_read_or(sframe_host* host, u64 address, u64 fallback) {
    u64 word = 0;
    return sframe_host_read(host, address, &word) ? word : fallback;
}

// The stack is in another process.
void sframe_host_prefetch(sframe_host*, u64, u64) {}

// No table is replaced here, so the cache need not know which file a rule is from.
bool sframe_host_view(sframe_host* host, u64 address, sframe_view* view) {
    const selftest::CodeRegion* region = selftest::region_at(host->regions, address);
    const sframe_table* table = region ? tables[region->path].get() : nullptr;
    if (table == nullptr) {
        return false;
    }
    const sframe_mapped code{table, region->start, region->end, region->offset - region->start, 0};
    return sframe_view_set(view, &code, address);
}

sframe_memory sframe_host_memory(sframe_host* host, u64 address) {
    const selftest::CodeRegion* region = selftest::region_at(host->regions, address);
    if (region == nullptr) {
        return SFRAME_NOT_CODE;
    }
    return tables[region->path] ? SFRAME_FILE_CODE : SFRAME_JIT_CODE;
}

u64 sframe_host_register(sframe_host* host, unsigned int reg) {
    return host->registers.at(reg);
}

u64 sframe_host_strip(sframe_host*, u64 address) {
    constexpr u64 address_bits = (u64{1} << 48) - 1;
    return SFRAME_ARCH_CALL_BYTES != 0 ? address : address & address_bits;
}

// No probe is set on a workload.
bool sframe_host_real_return(sframe_host*, u64, u64, u64*) {
    return false;
}

sframe_jit_request* sframe_host_request(sframe_host* host, bool) {
    return &host->request;
}

bool sframe_host_ask(sframe_host* host, sframe_jit_request* request) {
    asking_host = host;
    request->process = host->pid;
    const u64 pc = request->frame.pc;
    const selftest::CodeRegion* own = sframe_host_memory(host, pc) == SFRAME_FILE_CODE
                                          ? selftest::region_at(host->regions, pc)
                                          : nullptr;
    request->file_offset = own != nullptr ? pc - own->start + own->offset : 0;
    return std::ranges::any_of(host->runtimes, [&](const sframe_host::Runtime& runtime) {
        if (own != nullptr && own->path != runtime.path) {
            return false;
        }
        request->runtime = runtime.description;
        request->base = runtime.base;
        request->num_callers = request->reaches_root = request->needs_registers = 0;
        answer_request(request);
        return sframe_jit_is_answered(request) != 0;
    });
}

bool read_user(void* to, __u32 size, __u64 address) {
    for (__u32 done = 0; done < size;) {
        const u64 skipped = (address + done) % sizeof(u64);
        const u64 taken = std::min<u64>(sizeof(u64) - skipped, size - done);
        u64 word = 0;
        if (!sframe_host_read(asking_host, address + done - skipped, &word)) {
            std::memset(to, 0, size);
            return false;
        }
        std::memcpy(static_cast<char*>(to) + done, reinterpret_cast<char*>(&word) + skipped, taken);
        done += taken;
    }
    return true;
}

namespace selftest {

NativeWalker::NativeWalker(pid_t pid) : host_(std::make_unique<sframe_host>()) {
    host_->pid = pid;
    read_regions();
}

void NativeWalker::read_regions() {
    host_->regions = code_regions(host_->pid);
    host_->cache = {};
    for (const CodeRegion& region : host_->regions) {
        const bool is_file = region.path.starts_with('/') && exists(region.path);
        if ((!is_file && region.path != "[vdso]") || !host_->paths.insert(region.path).second) {
            continue;
        }
        if (!tables[region.path]) {
            tables[region.path] = table_for(region.path);
        }
        const sframe_runtime runtime =
            is_file ? sframe::jit::recognise(sframe::ElfFile::open(region.path)) : sframe_runtime{};
        if (runtime.kind != 0) {
            host_->runtimes.push_back({runtime, region.start - region.offset, region.path});
        }
    }
}

NativeWalker::~NativeWalker() = default;

Walk NativeWalker::walk(const user_regs_struct& registers) {
    host_->registers = cpu::by_dwarf_numbers(registers);
    host_->blocks.clear();

    std::array<u64, max_depth> frames{};
    struct sframe_walk walk {};
    walk.host = host_.get();
    walk.cache = &host_->cache;
    walk.cache_tag = 1;
    walk.first = frames.data();
    walk.limit = frames.data() + frames.size();
    const sframe_end end = sframe_walk(&walk);
    return {{frames.data(), walk.next},
            end == SFRAME_END_OUTERMOST && walk.first_gap == nullptr,
            walk.first_gap != nullptr ? std::optional(walk.first_gap - walk.first) : std::nullopt};
}

bool NativeWalker::is_jit_code(std::uint64_t address) const {
    const CodeRegion* region = region_at(host_->regions, address);
    const auto has_as_builtin = [&](const sframe_host::Runtime& runtime) {
        return runtime.description.kind == RUNTIME_V8 && region != nullptr &&
               region->path == runtime.path &&
               address - region->start + region->offset - runtime.description.position <
                   std::uint64_t{runtime.description.details[V8_BUILTIN_BLOCKS]} * V8_BLOCK_BYTES;
    };
    return std::ranges::any_of(host_->runtimes, has_as_builtin) ||
           sframe_host_memory(host_.get(), address) == SFRAME_JIT_CODE;
}

std::uint64_t NativeWalker::word_at(std::uint64_t address) {
    return sframe_host_read_or(host_.get(), address, 0);
}

}  // namespace selftest
