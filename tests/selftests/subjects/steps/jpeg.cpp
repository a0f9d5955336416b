// SPDX-License-Identifier: GPL-2.0-or-later
// libjpeg-turbo compresses a picture and reads it back: with the defaults, and for speed.
#include <cstdio>
// It needs FILE and size_t.
#include <jpeglib.h>

#include "scene.hpp"
#include "workload.hpp"

namespace {

constexpr int width = 48;
constexpr int height = 32;
constexpr int channels = 3;
constexpr std::size_t row_bytes = std::size_t{width} * channels;
using Bytes = std::vector<std::uint8_t>;

unsigned long compress(Bytes& pixels, Bytes& file, int quality, bool fast) {
    jpeg_error_mgr errors;
    jpeg_compress_struct job;
    job.err = jpeg_std_error(&errors);
    jpeg_create_compress(&job);
    unsigned char* data = file.data();
    unsigned long size = file.size();
    jpeg_mem_dest(&job, &data, &size);
    job.image_width = width;
    job.image_height = height;
    job.input_components = channels;
    job.in_color_space = JCS_RGB;
    jpeg_set_defaults(&job);
    jpeg_set_quality(&job, quality, TRUE);
    job.dct_method = fast ? JDCT_IFAST : JDCT_ISLOW;
    jpeg_start_compress(&job, TRUE);
    while (job.next_scanline < height) {
        JSAMPROW row = &pixels[job.next_scanline * row_bytes];
        jpeg_write_scanlines(&job, &row, 1);
    }
    jpeg_finish_compress(&job);
    jpeg_destroy_compress(&job);
    return size;
}

void decompress(const Bytes& file, unsigned long size, Bytes& pixels, bool fast) {
    jpeg_error_mgr errors;
    jpeg_decompress_struct job;
    job.err = jpeg_std_error(&errors);
    jpeg_create_decompress(&job);
    jpeg_mem_src(&job, file.data(), size);
    jpeg_read_header(&job, TRUE);
    job.dct_method = fast ? JDCT_IFAST : JDCT_ISLOW;
    job.do_fancy_upsampling = fast ? FALSE : TRUE;
    jpeg_start_decompress(&job);
    while (job.output_scanline < height) {
        JSAMPROW row = &pixels[job.output_scanline * row_bytes];
        jpeg_read_scanlines(&job, &row, 1);
    }
    jpeg_finish_decompress(&job);
    jpeg_destroy_decompress(&job);
}

}  // namespace

int main() {
    Bytes pixels;
    for (int i = 0; i < width * height * channels; i++) {
        pixels.push_back(scene_at(i / channels % width, i / channels / width, i % channels, 0));
    }
    Bytes file(1 << 16);
    Bytes decoded(pixels.size());
    run_between_markers([&](int round) {
        for (const bool fast : {false, true}) {
            const int quality = 1 + (74 + 13 * round) % 100;
            decompress(file, compress(pixels, file, quality, fast), decoded, fast);
        }
    });
}
