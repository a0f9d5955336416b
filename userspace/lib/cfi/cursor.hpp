// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/bytes.hpp"

namespace sframe::cfi {

// Reads DWARF's encodings. A read past the end gives zero and sets failed(), so that a parser
// needs one check for a whole record.
class Cursor {
public:
    Cursor() = default;
    Cursor(Bytes bytes, bool big_endian)
        : next_(bytes.data()),
          end_(bytes.data() + bytes.size()),
          swap_(big_endian != (std::endian::native == std::endian::big)) {}

    bool at_end() const { return next_ == end_; }
    bool failed() const { return failed_; }
    Bytes rest() const { return {next_, end_}; }

    void fail() {
        failed_ = true;
        next_ = end_;
    }

    Bytes take(std::uint64_t length) {
        if (length > rest().size()) {
            fail();
            return {};
        }
        const Bytes taken(next_, length);
        next_ += length;
        return taken;
    }

    std::uint8_t byte() {
        if (at_end()) {
            fail();
            return 0;
        }
        return *next_++;
    }

    template <typename Integer>
    Integer fixed() {
        std::array<std::uint8_t, sizeof(Integer)> raw{};
        if (const Bytes bytes = take(raw.size()); !bytes.empty()) {
            std::memcpy(raw.data(), bytes.data(), raw.size());
        }
        if (swap_) {
            std::reverse(raw.begin(), raw.end());
        }
        return std::bit_cast<Integer>(raw);
    }

    std::uint64_t uleb() { return leb(false); }
    std::int64_t sleb() { return static_cast<std::int64_t>(leb(true)); }

    // A length, then that many bytes.
    Bytes block() { return take(uleb()); }

private:
    std::uint64_t leb(bool is_signed) {
        constexpr unsigned digit_bits = 7;
        constexpr unsigned value_bits = 64;
        constexpr std::uint8_t more = 0x80;
        constexpr std::uint8_t sign = 0x40;

        if (!at_end() && *next_ < (is_signed ? sign : more)) {
            return *next_++;
        }
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < value_bits; shift += digit_bits) {
            const std::uint8_t digit = byte();
            value |= static_cast<std::uint64_t>(digit & ~more) << shift;
            if ((digit & more) == 0) {
                if (is_signed && (digit & sign) != 0 && shift + digit_bits < value_bits) {
                    value |= ~std::uint64_t{0} << (shift + digit_bits);
                }
                return value;
            }
        }
        fail();
        return 0;
    }

    const std::uint8_t* next_ = nullptr;
    const std::uint8_t* end_ = nullptr;
    bool swap_ = false;
    bool failed_ = false;
};

}  // namespace sframe::cfi
