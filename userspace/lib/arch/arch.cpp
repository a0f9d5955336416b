// SPDX-License-Identifier: GPL-2.0-or-later
#include "arch/arch.hpp"

#include <stdexcept>

namespace sframe {

const Arch* find_arch(std::uint16_t elf_machine, bool big_endian) {
    for (const Arch* arch : {&x86_64(), &arm64(false), &arm64(true)}) {
        if (arch->abi.elf_machine == elf_machine && arch->abi.big_endian == big_endian) {
            return arch;
        }
    }
    return nullptr;
}

const Arch& arch_of(const sframe_abi& abi) {
    return *find_arch(abi.elf_machine, abi.big_endian);
}

const Arch& host_arch() {
#if defined(__x86_64__)
    return x86_64();
#elif defined(__aarch64__)
    return arm64(SFRAME_HOST_IS_BIG_ENDIAN);
#else
    throw std::runtime_error("this machine's architecture is not supported");
#endif
}

}  // namespace sframe
