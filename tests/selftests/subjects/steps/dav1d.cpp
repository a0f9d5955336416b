// SPDX-License-Identifier: GPL-2.0-or-later
// dav1d decodes PROGRAM.obu, a key frame and the frames predicted from it, in one thread.
#include <dav1d/dav1d.h>

#include <fstream>
#include <iterator>
#include <string>

#include "workload.hpp"

int main(int, char** argv) {
    std::ifstream file(std::string(argv[0]) + ".obu");
    const std::vector<std::uint8_t> stream(std::istreambuf_iterator<char>(file), {});
    require(!stream.empty(), "reading the stream");
    Dav1dSettings settings;
    dav1d_default_settings(&settings);
    settings.n_threads = 1;
    settings.max_frame_delay = 1;
    Dav1dContext* decoder = nullptr;
    require(dav1d_open(&decoder, &settings) == 0, "dav1d_open");

    run_between_markers([&](int) {
        Dav1dData data{};
        const auto keep = [](const std::uint8_t*, void*) {};
        require(dav1d_data_wrap(&data, stream.data(), stream.size(), keep, nullptr) == 0, "wrap");
        require(dav1d_send_data(decoder, &data) == 0, "dav1d_send_data");
        int pictures = 0;
        for (Dav1dPicture picture{}; dav1d_get_picture(decoder, &picture) == 0; pictures++) {
            dav1d_picture_unref(&picture);
        }
        require(pictures > 1, "decoding");
    });
}
