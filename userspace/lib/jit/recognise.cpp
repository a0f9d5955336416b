// SPDX-License-Identifier: GPL-2.0-or-later
#include "jit/recognise.hpp"

#include <fmt/core.h>

#include <array>

#include "elf/loading.hpp"
#include "elf/symbols.hpp"
#include "jit/hotspot.hpp"
#include "jit/php.hpp"
#include "jit/steppers/runtimes.h"

namespace sframe::jit {
namespace {

// Its stepper goes by the trampoline's bytes, and so needs nothing.
void describe_nothing(const ElfFile&, std::uint64_t, sframe_runtime& runtime) {
    runtime.has_stepper = 1;
}

// Its stepper checks the layout at each step.
void describe_luajit(const ElfFile& elf, std::uint64_t, sframe_runtime& runtime) {
    runtime.has_stepper = elf.machine() == EM_X86_64;
}

// In a stripped file, the builtins are left to the tables.
void describe_v8(const ElfFile& elf, std::uint64_t, sframe_runtime& runtime) {
    runtime.has_stepper = elf.machine() == EM_X86_64;
    const std::optional<std::uint64_t> start = find_symbol(elf, "v8_Default_embedded_blob_code_");
    const std::optional<std::uint64_t> size =
        find_symbol(elf, "v8_Default_embedded_blob_code_size_");
    if (const Segment* segment = start && size ? elf.load_segment_at(*start) : nullptr) {
        runtime.position = *start - segment->address + segment->offset;
        runtime.details[V8_BUILTIN_BLOCKS] =
            elf.number(elf.bytes_at(*size, sizeof(std::uint32_t))) / V8_BLOCK_BYTES;
    }
}

// Later releases build another frame.
void describe_yjit(const ElfFile& elf, std::uint64_t version, sframe_runtime& runtime) {
    const Section* text = elf.find_section(".text");
    runtime.position = text != nullptr ? text->offset + text->size : 0;
    runtime.has_stepper = elf.machine() == EM_X86_64 && as_text(elf.bytes_at(version, 4)) == "3.1.";
}

struct Known {
    runtime_kind kind;
    std::string_view name;
    std::string_view symbol;  // only this runtime exports it
    void (*describe)(const ElfFile& elf, std::uint64_t symbol, sframe_runtime& runtime);
};

constexpr std::array<Known, NR_RUNTIMES - 1> known{{
    {RUNTIME_HOTSPOT, "HotSpot", "gHotSpotVMStructs", describe_hotspot},
    {RUNTIME_CPYTHON, "CPython", "PyUnstable_WritePerfMapEntry", describe_nothing},
    {RUNTIME_V8, "V8", "_ZN2v82V810GetVersionEv", describe_v8},
    {RUNTIME_LUAJIT, "LuaJIT", "luaJIT_setmode", describe_luajit},
    {RUNTIME_PHP, "PHP", "zend_jit_protect", describe_php},
    {RUNTIME_YJIT, "Ruby", "ruby_version", describe_yjit},
}};

}  // namespace

sframe_runtime recognise(const ElfFile& elf) {
    sframe_runtime runtime{};
    runtime.kind = is_packed(elf) ? RUNTIME_PACKED : RUNTIME_NONE;
    for (const Known& candidate : known) {
        if (const std::optional<std::uint64_t> symbol = find_export(elf, candidate.symbol)) {
            runtime.kind = candidate.kind;
            candidate.describe(elf, *symbol, runtime);
            break;
        }
    }
    return runtime;
}

bool is_runtime(const sframe_runtime& runtime) {
    return runtime.kind != RUNTIME_NONE && runtime.kind != RUNTIME_PACKED;
}

std::string name_of(const sframe_runtime& runtime) {
    for (const Known& candidate : known) {
        if (candidate.kind == runtime.kind) {
            return runtime.version == 0 ? std::string(candidate.name)
                                        : fmt::format("{} {}", candidate.name, runtime.version);
        }
    }
    return runtime.kind == RUNTIME_PACKED ? "UPX" : "an unknown runtime";
}

}  // namespace sframe::jit
