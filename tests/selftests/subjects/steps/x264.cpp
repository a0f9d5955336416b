// SPDX-License-Identifier: GPL-2.0-or-later
// x264 encodes I, P and B frames with its default preset, in one thread.
#include <cstdint>
// It needs the integer types.
#include <x264.h>

#include "scene.hpp"
#include "workload.hpp"

int main() {
    constexpr int width = 48;
    constexpr int height = 32;
    constexpr int frames_a_round = 3;
    x264_param_t settings;
    require(x264_param_default_preset(&settings, "medium", nullptr) == 0, "preset");
    settings.i_width = width;
    settings.i_height = height;
    settings.i_threads = 1;
    settings.i_log_level = X264_LOG_ERROR;
    // So that the rehearsal fills the pipeline, and each frame that goes in pushes one out.
    settings.rc.i_lookahead = frames_a_round - 1;
    settings.i_bframe = 1;
    settings.i_bframe_adaptive = X264_B_ADAPT_NONE;
    settings.b_vfr_input = 0;
    x264_t* encoder = x264_encoder_open(&settings);
    require(encoder != nullptr, "x264_encoder_open");

    std::vector<std::vector<std::uint8_t>> frames(64);
    for (int i = 0; auto& frame : frames) {
        frame = scene_frame(width, height, i++);
    }
    int count = 0;
    int bytes = 0;
    run_between_markers([&](int) {
        for (int i = 0; i < frames_a_round; i++, count++) {
            x264_picture_t in;
            x264_picture_init(&in);
            std::uint8_t* luma = frames[count % frames.size()].data();
            constexpr int area = width * height;
            in.img = {X264_CSP_I420,
                      3,
                      {width, width / 2, width / 2},
                      {luma, luma + area, luma + area + area / 4}};
            in.i_pts = count;
            in.i_type = i == 0 ? X264_TYPE_IDR : X264_TYPE_AUTO;
            x264_picture_t out;
            x264_nal_t* units = nullptr;
            int unit_count = 0;
            const int size = x264_encoder_encode(encoder, &units, &unit_count, &in, &out);
            require(size >= 0, "x264_encoder_encode");
            bytes += size;
        }
    });
    require(bytes > 0, "output");
}
