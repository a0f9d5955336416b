// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/stubs.hpp"

#include <algorithm>

namespace sframe {
namespace {

using namespace std::string_view_literals;

constexpr std::int32_t word = 8;
constexpr std::uint64_t stub_size = 16;

enum class Role { in_stub, ends_stub, in_function, ends_function, padding };

struct Instruction {
    Role role;
    std::string_view opcode;
    std::size_t operand_bytes = 0;
    std::int32_t pushed = 0;

    std::size_t size() const { return opcode.size() + operand_bytes; }
};

constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa";
constexpr std::string_view push_got_entry = "\xff\x35";

constexpr Instruction known_instructions[] = {
    {Role::in_stub, endbr64},
    {Role::in_stub, push_got_entry, 4, word},
    {Role::in_stub, "\x68", 4, word},                   // push $index
    {Role::in_stub, "\x41\xbb", 4},                     // mov $index, %r11d
    {Role::ends_stub, "\xff\x25", 4},                   // jmp *entry(%rip)
    {Role::ends_stub, "\xf2\xff\x25", 4},               // the same, with a bnd prefix
    {Role::ends_stub, "\xe9", 4},                       // jmp
    {Role::ends_stub, "\xf2\xe9", 4},                   // the same, with a bnd prefix
    {Role::in_function, "\x48\x83\xec\x08", 0, word},   // sub $8, %rsp
    {Role::in_function, "\x48\x83\xc4\x08", 0, -word},  // add $8, %rsp
    {Role::in_function, "\x48\x8b\x05", 4},             // mov entry(%rip), %rax
    {Role::in_function, "\x48\xc7\xc0", 4},             // mov $value, %rax
    {Role::in_function, "\x48\x85\xc0"},                // test %rax, %rax
    {Role::in_function, "\x74\x02\xff\xd0"},            // call *%rax, unless it is zero
    {Role::ends_function, "\xc3"},
    {Role::padding, "\xcc"},
    {Role::padding, "\x90"},
    {Role::padding, "\x66\x90"},
    {Role::padding, "\x0f\x1f\x00"sv},
    {Role::padding, "\x0f\x1f\x40", 1},
    {Role::padding, "\x0f\x1f\x44", 2},
    {Role::padding, "\x66\x0f\x1f\x44", 2},
};

const Instruction* decode(std::string_view code) {
    const auto* found = std::ranges::find_if(known_instructions, [&](const Instruction& known) {
        return code.size() >= known.size() && code.starts_with(known.opcode);
    });
    return found != std::end(known_instructions) ? found : nullptr;
}

std::string_view skip_endbr64(std::string_view code) {
    return code.starts_with(endbr64) ? code.substr(endbr64.size()) : code;
}

// Follows the stack pointer up to a jump or a return, and through the padding after that.
// Returns the length, or 0 with nothing added if an instruction is unknown.
std::size_t read_straight_run(std::string_view code, std::uint64_t address, Padding padding,
                              RuleMap& map) {
    std::vector<const Instruction*> run;
    std::size_t length = 0;
    for (bool ended = false; length < code.size(); length += run.back()->size()) {
        const Instruction* next = decode(code.substr(length));
        if (ended && (next == nullptr || next->role != Role::padding)) {
            break;
        }
        if (next == nullptr) {
            return 0;
        }
        ended = ended || next->role == Role::ends_stub || next->role == Role::ends_function;
        run.push_back(next);
    }
    // A PLT's header is reached from a stub, which has pushed its index.
    std::int32_t depth = skip_endbr64(code).starts_with(push_got_entry) ? 2 * word : word;
    for (const Instruction* instruction : run) {
        if (instruction->role != Role::padding || padding == Padding::covered) {
            map.append({address, address + instruction->size()}, sp_rule(x86_64(), depth));
        }
        address += instruction->size();
        depth += instruction->pushed;
    }
    return length;
}

RuleMap read_plt(Bytes code, std::uint64_t address, Padding padding) {
    RuleMap map;
    for (std::size_t offset = 0; offset < code.size();) {
        const std::size_t rest_of_stub = stub_size - offset % stub_size;
        const std::size_t length = read_straight_run(as_text(code).substr(offset, rest_of_stub),
                                                     address + offset, padding, map);
        offset += length != 0 ? length : rest_of_stub;
    }
    return map;
}

RuleMap read_function(Bytes code, std::uint64_t address, Padding padding) {
    RuleMap map;
    read_straight_run(as_text(code), address, padding, map);
    return map;
}

bool looks_like_plt(Bytes code) {
    // Stubs are padded to a multiple of 8 bytes, unlike a function that is only a tail call.
    if (code.size() % word != 0) {
        return false;
    }
    bool jumps = false;
    for (const Instruction* next = nullptr; !code.empty(); code = code.subspan(next->size())) {
        next = decode(as_text(code));
        if (next == nullptr || next->role == Role::in_function ||
            next->role == Role::ends_function) {
            return false;
        }
        jumps = jumps || next->role == Role::ends_stub;
    }
    return jumps;
}

bool looks_like_entry(Bytes code) {
    const std::string_view opening = skip_endbr64(as_text(code));
    return opening.starts_with("\x48\x89\xe7") ||  // mov %rsp, %rdi
           opening.starts_with("\x31\xed") ||      // xor %ebp, %ebp
           opening.starts_with("\x48\x31\xed");    // xor %rbp, %rbp
}

}  // namespace

const StubReader x86_64_stubs{looks_like_plt, read_plt, read_function, looks_like_entry};

}  // namespace sframe
