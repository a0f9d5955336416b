// SPDX-License-Identifier: GPL-2.0-or-later
// A section, from decoding through look-up to the walk. Its bytes also serve as the stack.
// It is built once for each walker.
#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <set>

#include "fuzz/checks.hpp"

#include "core/host.h"

namespace {

constexpr std::uint64_t section_address = 1 << 20;
constexpr std::uint64_t code_bytes = 1ULL << 33;
constexpr std::uint64_t stack_address = 1ULL << 40;

// The compiler may forget where a register is saved, if that is below the stack pointer.
bool is_compiled_from(const sframe_rule& compiled, sframe_rule source) {
    for (unsigned i = 0; i < SFRAME_SAVES_MAX_SLOTS; i++) {
        const unsigned slot = sframe_saves_slot(&source.saves, i);
        const unsigned kept = sframe_saves_slot(&compiled.saves, i);
        const std::uint32_t depth = sframe_saves_depth(&source.saves, slot);
        const bool is_in_memory = sframe_slot_is_in_memory(slot);
        const bool is_same =
            kept == slot && (!is_in_memory || sframe_saves_depth(&compiled.saves, slot) == depth);
        if (!is_same && !(is_in_memory && kept == SFRAME_SLOT_UNCHANGED &&
                          depth > static_cast<std::uint32_t>(source.cfa.offset))) {
            return false;
        }
    }
    source.saves = compiled.saves;
    return std::memcmp(&compiled, &source, sizeof(source)) == 0;
}

// Each row of each accepted function is what a look-up finds. Returns the rows' addresses.
std::vector<std::uint64_t> check_rows(const sframe_section& section,
                                      const sframe::Verdict& verdict) {
    std::set<std::uint32_t> left_out;
    for (const sframe::BadFunction& bad : verdict.bad_functions) {
        left_out.insert(bad.function.pos);
    }
    std::vector<std::uint64_t> addresses;
    for (std::uint32_t index = 0; index < section.num_fdes; index++) {
        sframe_function function{};
        sframe_refusal refusal{};
        const bool readable = sframe_read_function(&section, index, &function, &refusal);
        if (left_out.contains(function.pos) || function.size == 0) {
            continue;
        }
        require(readable);
        std::vector<sframe_row> rows(function.num_rows);
        for (sframe_row& row : rows) {
            require(sframe_read_row(&section, &function, &row, &refusal));
        }
        addresses.push_back(function.start);
        std::uint32_t end =
            std::min<std::uint32_t>(function.size, function.period ? function.period : UINT32_MAX);
        std::for_each(rows.rbegin(), rows.rend(), [&](const sframe_row& row) {
            if (row.start < end) {
                const sframe_rule* rule =
                    sframe_lookup(verdict.table.get(), function.start + end - 1);
                require(rule && is_compiled_from(*rule, row.rule));
                require_usable(rule);
                addresses.push_back(function.start + row.start);
                end = row.start;
            }
        });
    }
    return addresses;
}

std::vector<std::uint64_t> walk_with(sframe_host& host, sframe_cache* cache, std::uint64_t tag) {
    std::vector<std::uint64_t> chain(32);
    struct sframe_walk walk {};
    walk.host = &host;
    walk.cache = cache;
    walk.cache_tag = tag;
    walk.first = chain.data();
    walk.limit = chain.data() + chain.size();
    const sframe_end end = sframe_walk(&walk);
    require(end < SFRAME_NR_ENDS && walk.next <= walk.limit);
    chain.push_back(end);
    return chain;
}

// The cache must change nothing.
void check_walks(const sframe_table& table, const std::vector<std::uint64_t>& code,
                 sframe::Bytes noise) {
    static sframe_cache cache;
    static std::mt19937_64 tags;
    const auto plausible_word = [&, next = noise.size()]() mutable {
        const std::uint8_t byte = noise[--next % noise.size()];
        return byte % 4 ? code[byte % code.size()] + 1 : stack_address + 2 * byte;
    };
    std::array<std::uint64_t, 64> stack{};
    std::ranges::generate(stack, plausible_word);

    const sframe_host_mapping mapping{0, code_bytes, 0, &table};
    sframe_host host{};
    std::ranges::generate(host.registers, plausible_word);
    host.registers[SFRAME_ARCH_SP] = stack_address;
    host.stack = reinterpret_cast<const u8*>(stack.data());
    host.stack_address = stack_address;
    host.stack_size = sizeof(stack);
    host.mappings = &mapping;
    host.num_mappings = 1;
    const std::uint64_t tag = tags();
    for (std::size_t i = 0; i < code.size(); i += 1 + code.size() / 8) {
        host.registers[SFRAME_ARCH_PC] = code[i];
        const auto uncached = walk_with(host, nullptr, tag);
        require(walk_with(host, &cache, tag) == uncached);
        require(walk_with(host, &cache, tag) == uncached);
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    sframe_section section{};
    sframe_refusal refusal{};
    if (!sframe_read_header(&section, data, size, section_address, &refusal)) {
        return 0;
    }
    section.allow_extended = true;
    const sframe::Verdict verdict =
        sframe::compile_table(section, {section.abi->id, 1, {{0, 0, code_bytes}}}, max_bytes);
    if (verdict.table) {
        const std::vector<std::uint64_t> code = check_rows(section, verdict);
        if (!code.empty() && section.abi->sp == SFRAME_ARCH_SP) {
            check_walks(*verdict.table, code, {data, size});
        }
    }
    return 0;
}
