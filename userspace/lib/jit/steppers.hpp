// SPDX-License-Identifier: GPL-2.0-or-later
// The BPF programs in steppers/, which the module asks about frames in JIT code.
#pragma once

#include <memory>

struct steppers_bpf;

namespace sframe::jit {

class Steppers {
public:
    // They answer until it is destroyed. Throws std::system_error if the kernel refuses them.
    Steppers();

private:
    std::unique_ptr<steppers_bpf, void (*)(steppers_bpf*)> programs_;
};

}  // namespace sframe::jit
