// SPDX-License-Identifier: GPL-2.0-or-later
#include "jit/recognise.hpp"

#include <fmt/core.h>

#include <array>

#include "elf/symbols.hpp"
#include "jit/hotspot.hpp"
#include "jit/steppers/runtimes.h"

namespace sframe::jit {
namespace {

// Its stepper goes by the trampoline's bytes, and so needs nothing.
void describe_nothing(const ElfFile&, std::uint64_t, sframe_runtime& runtime) {
    runtime.has_stepper = 1;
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
}};

}  // namespace

sframe_runtime recognise(const ElfFile& elf) {
    sframe_runtime runtime{};
    for (const Known& candidate : known) {
        if (const std::optional<std::uint64_t> symbol = find_export(elf, candidate.symbol)) {
            runtime.kind = candidate.kind;
            candidate.describe(elf, *symbol, runtime);
            break;
        }
    }
    return runtime;
}

std::string name_of(const sframe_runtime& runtime) {
    for (const Known& candidate : known) {
        if (candidate.kind == runtime.kind) {
            return runtime.version == 0 ? std::string(candidate.name)
                                        : fmt::format("{} {}", candidate.name, runtime.version);
        }
    }
    return "an unknown runtime";
}

}  // namespace sframe::jit
