// SPDX-License-Identifier: GPL-2.0-or-later
#include "jit/steppers.hpp"

#include <steppers.skel.h>

#include <system_error>

namespace sframe::jit {
namespace {

void require(bool has_worked) {
    if (!has_worked) {
        throw std::system_error(errno, std::generic_category(),
                                "the kernel refused their BPF programs");
    }
}

}  // namespace

Steppers::Steppers() : programs_(nullptr, steppers_bpf__destroy) {
    libbpf_set_print(nullptr);
    programs_.reset(steppers_bpf__open_and_load());
    require(programs_ != nullptr);
}

void Steppers::attach() {
    require(steppers_bpf__attach(programs_.get()) == 0);
}

}  // namespace sframe::jit
