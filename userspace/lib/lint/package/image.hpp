// SPDX-License-Identifier: GPL-2.0-or-later
// Container images, as `docker save`, podman, skopeo and BuildKit write them.
#pragma once

#include "lint/package/tree.hpp"

namespace sframe::lint {

struct Image {
    std::string name;                 // its tag or platform, which tells it from the others
    std::vector<std::string> layers;  // members, from the lowest up
};

// Empty if the package is no image. Throws FileError.
std::vector<Image> list_images(const Tree& package);

// What a container of that image would see.
Tree read_image(Unpacker& unpacker, const Tree& package, const Image& image);

}  // namespace sframe::lint
