// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/instruction.hpp"

#include <endian.h>

#include <array>
#include <cstring>
#include <vector>

#include "core/core.hpp"
#include "rules/arch/x86_64/shape.hpp"

namespace sframe::x86 {
namespace {

// The shapes that have been seen, in a tree with a branch for each byte of their keys.
class Shapes {
public:
    // Null if `code` starts with no instruction. It is valid until the next call.
    const Shape* find(Bytes code) {
        Link link = 0;
        for (const std::uint8_t byte : code) {
            link = nodes_[link][byte];
            if (link >= first_leaf) {
                const Shape& shape = shapes_[link - first_leaf];
                return shape.instruction.length <= code.size() ? &shape : nullptr;
            }
            if (link == 0) {
                break;
            }
        }
        return learn(code);
    }

private:
    using Link = std::uint16_t;  // to a node or a shape; the root's number means neither
    static constexpr Link first_leaf = 1 << 13;  // so the nodes take at most 4 MiB

    [[gnu::noinline]] const Shape* learn(Bytes code) {
        const std::optional<Shape> shape = read_shape(code);
        if (!shape) {
            return nullptr;
        }
        if (nodes_.size() + shape->key_bytes > first_leaf ||
            shapes_.size() + first_leaf > UINT16_MAX) {
            nodes_.assign(1, {});
            shapes_.clear();
        }
        Link node = 0;
        for (const std::uint8_t byte : code.first(shape->key_bytes - 1)) {
            if (nodes_[node][byte] == 0) {
                nodes_[node][byte] = nodes_.size();
                nodes_.emplace_back();
            }
            node = nodes_[node][byte];
        }
        nodes_[node][code[shape->key_bytes - 1]] = first_leaf + shapes_.size();
        return &shapes_.emplace_back(*shape);
    }

    std::vector<std::array<Link, UINT8_MAX + 1>> nodes_{1};
    std::vector<Shape> shapes_;
};

std::int32_t value_of(Shape::Field field, Bytes code) {
    const std::uint8_t* bytes = code.data() + field.offset;
    if (field.size < sizeof(std::uint32_t)) {
        return field.size == 0   ? 0
               : field.size == 1 ? static_cast<s8>(bytes[0])
                                 : static_cast<s16>(bytes[0] | bytes[1] << UINT8_WIDTH);
    }
    std::uint32_t value = 0;
    std::memcpy(&value, bytes, sizeof(value));
    return static_cast<s32>(le32toh(value));
}

// A retpoline calls over a loop that catches speculation, and never returns there. Where it then
// puts a register in place of the return address, all of it is one jump to that register.
void read_retpoline(Instruction& call, Bytes code) {
    constexpr std::int32_t max_loop_bytes = 16;
    constexpr std::size_t tail_bytes = 5;
    const std::size_t tail = call.length + call.operand;
    if (call.operand <= 0 || call.operand > max_loop_bytes || tail >= code.size() ||
        !as_text(code.subspan(call.length)).starts_with("\xf3\x90")) {  // pause
        return;
    }
    const std::optional<Shape> store = read_shape(code.subspan(tail));
    if (store && store->instruction.effect == Effect::store && store->instruction.to == rsp &&
        store->displacement_field.size == 0 &&
        as_text(code.subspan(tail + tail_bytes - 1)).starts_with('\xc3')) {  // ret
        call = {.address = call.address,
                .length = static_cast<std::uint8_t>(tail + tail_bytes),
                .flow = Flow::computed_jump,
                .from = store->instruction.from};
    } else {
        call.flow = Flow::jump;
        call.effect = Effect::push;
        call.to = rsp;
    }
}

void read_distance(Instruction& instruction, const Shape& shape, Bytes code) {
    instruction.operand = value_of(shape.immediate_field, code);
    // In an object file a zero distance stands for a symbol, which can be anywhere.
    if (instruction.operand == 0 && shape.immediate_field.size != 1) {
        instruction.flow = instruction.flow == Flow::call   ? Flow::computed_call
                           : instruction.flow == Flow::jump ? Flow::computed_jump
                                                            : Flow::next;
    } else if (instruction.flow == Flow::call) {
        read_retpoline(instruction, code);
    }
}

void read_immediate(Instruction& instruction, const Shape& shape, Bytes code) {
    // More than this is likelier to be data.
    constexpr std::int32_t max_popped_bytes = 1024;
    const std::int32_t value = value_of(shape.immediate_field, code);
    if (shape.source == Shape::idle_if_zero) {
        instruction.operand = value_of(shape.displacement_field, code);
        instruction.effect = value == 0 ? Effect::none : instruction.effect;
    } else if (shape.source == Shape::popped_bytes) {
        instruction.pops = value;
        if (value < 0 || value > max_popped_bytes || value % word != 0) {
            instruction = {.address = instruction.address};
        }
    } else if (shape.source == Shape::mask ? value >= 0 : value == INT32_MIN) {
        instruction.effect = Effect::none;
        instruction.clobbers = 1U << instruction.to;
    } else if (shape.source != Shape::mask) {
        instruction.operand = shape.source == Shape::immediate ? value : -value;
    }
}

Step::Kind kind_of(Flow flow) {
    switch (flow) {
        case Flow::next:
            return Step::next;
        case Flow::padding:
            return Step::padding;
        case Flow::branch:
        case Flow::branch_if_unequal:
            return Step::branch;
        case Flow::jump:
            return Step::jump;
        case Flow::slot_jump:
        case Flow::computed_jump:
            return Step::dispatch;
        case Flow::ret:
            return Step::ret;
        case Flow::trap:
            return Step::trap;
        case Flow::invalid:
            return Step::invalid;
        default:
            return Step::call;
    }
}

}  // namespace

Instruction decode(Bytes code, std::uint64_t address) {
    thread_local Shapes shapes;
    const Shape* shape = shapes.find(code);
    if (shape == nullptr) {
        return {.address = address};
    }
    Instruction instruction = shape->instruction;
    instruction.address = address;
    if (shape->source == Shape::displacement) {
        instruction.operand = value_of(shape->displacement_field, code);
    } else if (shape->source == Shape::distance) {
        read_distance(instruction, *shape, code);
    } else if (shape->source != Shape::nothing) {
        read_immediate(instruction, *shape, code);
    }
    return instruction;
}

Instruction decode(Region code, std::uint64_t address, bool is_linked) {
    const Bytes bytes = code.bytes.subspan(address - code.address);
    Instruction instruction = decode(bytes, address);
    // A call to the next instruction only reads the PC.
    constexpr std::uint8_t direct_call = 0xe8;
    if (instruction.flow == Flow::computed_call && bytes[0] == direct_call && is_linked &&
        instruction.length < bytes.size()) {
        instruction.flow = Flow::next;
        instruction.effect = Effect::push;
        instruction.to = rsp;
    }
    return instruction;
}

Step summarise(const Instruction& instruction) {
    Step step{.target = instruction.has_target() ? instruction.target() : 0,
              .pops = instruction.pops,
              .length = instruction.length,
              .kind = kind_of(instruction.flow),
              .is_special = instruction.flow == Flow::system_call || instruction.is_retpoline()};
    const auto store = [&](std::uint8_t base, std::int32_t offset, std::uint8_t from) {
        step.base = base;
        step.offset = offset;
        step.stored[0] = from == no_register ? Step::no_register : from;
    };
    std::uint32_t writes = instruction.clobbers;
    const std::uint32_t to = 1U << instruction.to;
    switch (instruction.effect) {
        case Effect::copy:
            if (instruction.from == rsp && instruction.to == rsp) {
                step.growth = instruction.operand == INT32_MIN ? INT32_MAX : -instruction.operand;
                break;
            }
            step.sets_fp = instruction.from == rsp && instruction.to == rbp;
            step.offset = instruction.operand;
            writes |= to;
            break;
        case Effect::store:
            store(instruction.to, instruction.operand, instruction.from);
            break;
        case Effect::overwrite:
            store(instruction.to, instruction.operand, no_register);
            break;
        case Effect::push:
        case Effect::push_slot:
            step.growth = word;
            store(rsp, -word, instruction.from);
            break;
        case Effect::pop:
            step.growth = -word;
            [[fallthrough]];
        case Effect::load:
            step.loads = true;
            writes |= to;
            break;
        case Effect::leave:
            step.loads = true;
            [[fallthrough]];
        case Effect::swap:
            writes |= to | 1U << instruction.from;
            break;
        case Effect::align:
        case Effect::zero:
            writes |= to;
            break;
        default:
            break;
    }
    step.sets_sp = (writes & 1U << rsp) != 0;
    step.writes = writes & ~(1U << rsp | 1U << no_register);
    return step;
}

[[gnu::flatten]] Step read_step(Region code, std::uint64_t address, bool is_linked) {
    return summarise(decode(code, address, is_linked));
}

}  // namespace sframe::x86
