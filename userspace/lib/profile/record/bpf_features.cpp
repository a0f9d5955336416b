// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/record/bpf_features.hpp"

#include <bpf/bpf.h>

#include <array>
#include <cerrno>

#include "base/fd.hpp"

namespace sframe::record {

bool keys_are_short() {
    const Fd map(bpf_map_create(BPF_MAP_TYPE_HASH, nullptr, 2 * short_key_bytes, 1, 1, nullptr));
    return map.get() < 0 && errno == E2BIG;
}

bool maps_can_grow() {
    bpf_map_create_opts flags{};
    flags.sz = sizeof(flags);
    flags.map_flags = BPF_F_NO_PREALLOC;
    const Fd map(bpf_map_create(BPF_MAP_TYPE_HASH, nullptr, 1, 1, 1, &flags));
    std::array<bpf_insn, 4> names_map{};
    names_map[0] = {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map.get()};
    names_map[2].code = BPF_ALU64 | BPF_MOV;
    names_map[3].code = BPF_JMP | BPF_EXIT;
    const Fd program(bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, nullptr, "GPL", names_map.data(),
                                   names_map.size(), nullptr));
    return program.get() >= 0;
}

}  // namespace sframe::record
