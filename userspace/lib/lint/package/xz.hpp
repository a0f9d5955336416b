// SPDX-License-Identifier: GPL-2.0-or-later
// Most of the time for a Debian package goes to xz, which libarchive decodes on one thread only.
#pragma once

#include <lzma.h>

#include "base/file.hpp"

namespace sframe::lint {

class XzStream {
public:
    static constexpr std::string_view magic = "\3757zXZ";

    XzStream(File file, unsigned threads);
    XzStream(const XzStream&) = delete;
    XzStream& operator=(const XzStream&) = delete;
    ~XzStream() { lzma_end(&stream_); }

    // How many bytes it wrote, which is 0 at the end. Throws FileError.
    std::size_t read(std::span<std::uint8_t> to);

private:
    File file_;
    std::vector<std::uint8_t> input_;
    std::uint64_t position_ = 0;
    lzma_stream stream_{};
    lzma_ret state_;
};

}  // namespace sframe::lint
