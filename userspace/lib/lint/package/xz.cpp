// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/package/xz.hpp"

namespace sframe::lint {
namespace {

constexpr std::size_t xz_input_bytes = 256 << 10;
// liblzma uses fewer threads to stay below this. Each holds a block, which is 24 MiB by default.
constexpr std::uint64_t max_xz_threads_bytes = 256 << 20;

lzma_ret begin_decoding(lzma_stream& stream, unsigned threads) {
    lzma_mt options{};
    options.flags = LZMA_CONCATENATED;
    options.threads = threads;
    options.memlimit_threading = max_xz_threads_bytes;
    options.memlimit_stop = UINT64_MAX;
    return lzma_stream_decoder_mt(&stream, &options);
}

}  // namespace

XzStream::XzStream(File file, unsigned threads)
    : file_(std::move(file)), input_(xz_input_bytes), state_(begin_decoding(stream_, threads)) {}

std::size_t XzStream::read(std::span<std::uint8_t> to) {
    stream_.next_out = to.data();
    stream_.avail_out = to.size();
    while (state_ == LZMA_OK && stream_.avail_out != 0) {
        if (stream_.avail_in == 0) {
            stream_.next_in = input_.data();
            stream_.avail_in = std::min(file_.size() - position_, input_.size());
            file_.copy(position_, std::span(input_).first(stream_.avail_in));
            position_ += stream_.avail_in;
        }
        state_ = lzma_code(&stream_, position_ == file_.size() ? LZMA_FINISH : LZMA_RUN);
    }
    if (state_ == LZMA_MEM_ERROR) {
        throw std::bad_alloc();
    }
    if (state_ != LZMA_OK && state_ != LZMA_STREAM_END) {
        throw FileError(file_.name(),
                        state_ == LZMA_BUF_ERROR ? "is cut short" : "has damaged xz data");
    }
    return to.size() - stream_.avail_out;
}

}  // namespace sframe::lint
