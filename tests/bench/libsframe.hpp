// SPDX-License-Identifier: GPL-2.0-or-later
// binutils' reader, behind an interface of its own because its names clash with ours.
#pragma once

#include <cstdint>
#include <span>

struct sframe_decoder_ctx;

namespace bench {

class Libsframe {
public:
    explicit Libsframe(std::span<const std::uint8_t> section);
    Libsframe(const Libsframe&) = delete;
    Libsframe& operator=(const Libsframe&) = delete;
    ~Libsframe();

    // The CFA offset at an address counted from the section, or 0 if none covers it.
    std::int32_t cfa_offset(std::int64_t address) const;

private:
    sframe_decoder_ctx* decoder_;
};

}  // namespace bench
