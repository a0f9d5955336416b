// SPDX-License-Identifier: GPL-2.0-or-later
// The BPF programs in steppers/, which the module asks about frames in JIT code.
#pragma once

#include <memory>

struct steppers_bpf;

namespace sframe::jit {

class Steppers {
public:
    // Both throw std::system_error if the kernel refuses the programs.
    Steppers();
    // From now on they answer, until this is destroyed.
    void attach();

private:
    std::unique_ptr<steppers_bpf, void (*)(steppers_bpf*)> programs_;
};

}  // namespace sframe::jit
