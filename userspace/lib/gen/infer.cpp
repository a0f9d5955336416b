// SPDX-License-Identifier: GPL-2.0-or-later
// Rules for the few pieces of toolchain code that often have no CFI: the PLT (lld and mold give
// it none), _init and _fini, and the entry point. They are read off the instructions, and code
// with any instruction that is not listed here is left alone.
#include <algorithm>

#include "gen/sources.hpp"

namespace sframe::gen {
namespace {

using namespace std::string_view_literals;

constexpr std::int32_t word = 8;
constexpr std::uint8_t stub_size = 16;
constexpr std::uint64_t max_entry_code = 128;

struct Instruction {
    std::string_view opcode;
    std::size_t operand_bytes = 0;
    std::int32_t pushed = 0;
};

constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa";
constexpr std::string_view push_got_entry = "\xff\x35";

constexpr Instruction known_instructions[] = {
    {endbr64},
    {push_got_entry, 4, word},
    {"\x68", 4, word},               // push $index
    {"\xff\x25", 4},                 // jmp *entry(%rip)
    {"\xf2\xff\x25", 4},             // the same, with a bnd prefix
    {"\xe9", 4},                     // jmp
    {"\xf2\xe9", 4},                 // the same, with a bnd prefix
    {"\x41\xbb", 4},                 // mov $index, %r11d
    {"\x48\x83\xec\x08", 0, word},   // sub $8, %rsp
    {"\x48\x83\xc4\x08", 0, -word},  // add $8, %rsp
    {"\x48\x8b\x05", 4},             // mov entry(%rip), %rax
    {"\x48\xc7\xc0", 4},             // mov $value, %rax
    {"\x48\x85\xc0"},                // test %rax, %rax
    {"\x74\x02\xff\xd0"},            // call *%rax, unless it is zero
    {"\xc3"},                        // ret
    {"\xcc"},                        // the rest are padding
    {"\x90"},
    {"\x66\x90"},
    {"\x0f\x1f\x00"sv},
    {"\x0f\x1f\x40\x00"sv},
    {"\x0f\x1f\x44\x00\x00"sv},
    {"\x66\x0f\x1f\x44\x00\x00"sv},
};

// Only code that nothing has called begins by passing on its SP, or by clearing its FP.
constexpr std::string_view entry_openings[] = {
    "\x48\x89\xe7",  // mov %rsp, %rdi
    "\x31\xed",      // xor %ebp, %ebp
    "\x48\x31\xed",  // xor %rbp, %rbp
};

std::string_view skip_endbr64(std::string_view code) {
    return code.starts_with(endbr64) ? code.substr(endbr64.size()) : code;
}

// Follows the stack pointer through straight-line code. Empty if an instruction is unknown.
std::vector<Row> trace_stack(std::string_view code) {
    // A PLT's header is reached from a stub, which has pushed its index.
    std::int32_t cfa_offset = skip_endbr64(code).starts_with(push_got_entry) ? 2 * word : word;
    std::vector<Row> rows;
    for (std::size_t offset = 0; offset < code.size();) {
        const auto* instruction =
            std::find_if(std::begin(known_instructions), std::end(known_instructions),
                         [&](const Instruction& known) {
                             return code.substr(offset).starts_with(known.opcode);
                         });
        if (instruction == std::end(known_instructions)) {
            return {};
        }
        append_row(rows, offset, sp_rule(cfa_offset));
        cfa_offset += instruction->pushed;
        offset += instruction->opcode.size() + instruction->operand_bytes;
        if (offset > code.size()) {
            return {};
        }
    }
    return rows;
}

bool same_rows(const std::vector<Row>& left, const std::vector<Row>& right) {
    return std::ranges::equal(left, right, [](const Row& one, const Row& other) {
        return one.offset == other.offset && same_rule(one.rule, other.rule);
    });
}

// Each run of stubs that move the stack alike becomes one entry.
void add_plt(std::uint64_t address, std::string_view code, Encoder& encoder) {
    for (std::size_t start = 0, end = 0; start < code.size(); start = end) {
        const std::vector<Row> rows = trace_stack(code.substr(start, stub_size));
        do {
            end = std::min(end + stub_size, code.size());
        } while (end < code.size() && same_rows(rows, trace_stack(code.substr(end, stub_size))));

        const Range range{address + start, address + end};
        if (rows.size() > 1 && range.size() > stub_size) {
            encoder.add_stubs(range, stub_size, rows);
        } else {
            encoder.add_function(range, rows);
        }
    }
}

}  // namespace

void add_linker_stubs(const ElfFile& elf, Encoder& encoder) {
    const sframe_code code = code_of(elf);
    std::vector<Range> covered = encoder.covered();
    for (const std::string_view name :
         {".init", ".fini", ".plt", ".plt.sec", ".plt.got", ".iplt"}) {
        const Section* section = elf.find_section(name);
        if (section == nullptr) {
            continue;
        }
        const Range range{section->address, section->address + section->size};
        if (!is_in_code(code, range) || first_gap(covered, range).size() != range.size()) {
            continue;
        }
        const std::string_view bytes = as_text(elf.bytes_at(range.start, range.size()));
        if (name != ".init" && name != ".fini") {
            add_plt(range.start, bytes, encoder);
        } else if (bytes.size() <= max_entry_code) {
            encoder.add_function(range, trace_stack(bytes));
        }
        covered.insert(std::ranges::upper_bound(covered, range.start, {}, &Range::start), range);
    }
}

// The entry code has no size, so the next function must follow closely enough to bound it.
void add_entry_point(const ElfFile& elf, Encoder& encoder) {
    const std::uint64_t entry = elf.entry();
    const Range gap = first_gap(encoder.covered(), {entry, UINT64_MAX});
    if (gap.start != entry || gap.size() > max_entry_code || !is_in_code(code_of(elf), gap)) {
        return;
    }
    const std::string_view code = skip_endbr64(as_text(elf.bytes_at(entry, gap.size())));
    if (std::ranges::any_of(entry_openings, [&](auto bytes) { return code.starts_with(bytes); })) {
        Row outermost;
        outermost.rule.kind = SFRAME_RULE_OUTERMOST;
        encoder.add_function(gap, {&outermost, 1});
    }
}

}  // namespace sframe::gen
