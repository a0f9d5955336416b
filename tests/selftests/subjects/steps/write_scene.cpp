// SPDX-License-Identifier: GPL-2.0-or-later
// Writes raw YUV 4:2:0 video for an encoder.  Usage: write_scene WIDTH HEIGHT FRAMES >FILE
#include <cstdio>
#include <string>

#include "scene.hpp"

int main(int argc, char** argv) {
    if (argc != 4) {
        return 2;
    }
    for (int frame = 0; frame < std::stoi(argv[3]); frame++) {
        const auto pixels = scene_frame(std::stoi(argv[1]), std::stoi(argv[2]), frame);
        if (std::fwrite(pixels.data(), pixels.size(), 1, stdout) != 1) {
            return 1;
        }
    }
    return std::fflush(stdout) == 0 ? 0 : 1;
}
