// SPDX-License-Identifier: GPL-2.0-or-later
// Pictures for the codecs: a textured background that pans by a fraction of a pixel, and a
// square that crosses it.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

inline std::uint8_t scene_at(int x, int y, int plane, int frame) {
    const double u = x + 1.25 * frame;
    const double v = y + 0.5 * frame;
    const bool in_square = (x + 61 * frame) % 32 < 11 && (y + 2 * frame) % 32 > 18;
    const double shade = in_square ? 60 - 30 * plane : 45 * std::sin(u / 7 + v / 11 + plane);
    const int grain = (x * 73 + y * 151 + x * y * 7 + frame * 29) % 7;
    return static_cast<std::uint8_t>(120 + shade + 25 * std::sin(u * v / 90) + grain);
}

// Three planes, in YUV 4:2:0.
inline std::vector<std::uint8_t> scene_frame(int width, int height, int frame) {
    std::vector<std::uint8_t> pixels;
    for (int plane = 0; plane < 3; plane++) {
        const int step = plane ? 2 : 1;
        for (int y = 0; y < height; y += step) {
            for (int x = 0; x < width; x += step) {
                pixels.push_back(scene_at(x, y, plane, frame));
            }
        }
    }
    return pixels;
}
