// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/program.hpp"

#include <algorithm>

#include "core/file.hpp"
#include "gen/unloaded.hpp"

namespace sframe::gen {

const Arch* supported_arch(const ElfFile& elf) {
    const Arch* arch = elf.is_64_bit() ? find_arch(elf.machine(), elf.is_big_endian()) : nullptr;
    return arch != nullptr && arch->module_walks_it ? arch : nullptr;
}

const Arch& require_supported(const ElfFile& elf) {
    const Arch* arch = supported_arch(elf);
    if (arch == nullptr) {
        throw FileError(elf.name(), "is not for x86-64 or little-endian AArch64");
    }
    if (elf.type() != ET_EXEC && elf.type() != ET_DYN) {
        throw FileError(elf.name(), "is not an executable or a shared library");
    }
    return *arch;
}

Program::Program(const ElfFile& file) : elf(file), arch(require_supported(file)) {
    sframe_refusal refusal{};
    if (!read_layout(elf.file(), arch.abi.id, layout_, refusal)) {
        throw FileError(elf.name(), "is truncated, or its program headers are malformed");
    }
}

bool Program::is_code(Range range) const {
    const auto holds_it = [&](const sframe_segment& segment) {
        return Range{segment.address, segment.address + segment.size}.contains(range);
    };
    const sframe_code& code = layout_.code;
    return range.size() <= UINT32_MAX &&
           std::any_of(code.segments, code.segments + code.num_segments, holds_it);
}

Compiled Program::compile(Region region, Dialect dialect) const {
    Compiled result;
    if (sframe_read_header(&result.section, region.bytes.data(), region.bytes.size(),
                           region.address, &result.verdict.refusal)) {
        result.section.allow_extended = dialect == Dialect::extended;
        result.verdict = compile_table(result.section, layout_.code);
    }
    return result;
}

Compiled Program::compile_own() const {
    if (const std::optional<Unloaded> unloaded = read_unloaded(elf)) {
        if (unloaded->refusal.error != SFRAME_ERR_OK) {
            return {{}, {nullptr, unloaded->refusal, {}}};
        }
        return compile(unloaded->table, Dialect::extended);
    }
    const sframe_segment& segment = layout_.sframe;
    if (!elf.file().contains(segment.offset, segment.size)) {
        return {};
    }
    return compile({elf.file().read(segment.offset, segment.size), segment.address},
                   Dialect::standard);
}

}  // namespace sframe::gen
