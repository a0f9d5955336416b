// SPDX-License-Identifier: GPL-2.0-or-later
// How much one named package may hold, together with all that is nested in it.
#pragma once

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/human.hpp"

namespace sframe::lint {

// It ends the work on the whole package, where other errors fail only a nested one.
class PastLimit : public FileError {
public:
    explicit PastLimit(const std::string& cause) : FileError("", cause) {}
};

class PackageLimits {
public:
    static constexpr unsigned max_nesting = 4;

    explicit PackageLimits(std::uint64_t package_bytes)
        : max_bytes_(free_bytes + max_ratio * package_bytes) {}

    void add_bytes(std::uint64_t bytes) {
        if (bytes > max_bytes_ - bytes_) {
            throw PastLimit(fmt::format(
                "unpacks to more than the limit of {}, which is {} and {} times its own size",
                human_bytes(max_bytes_), human_bytes(free_bytes), max_ratio));
        }
        bytes_ += bytes;
    }

    void add_member(std::size_t name_bytes) {
        if (++members_ > max_members) {
            throw PastLimit(fmt::format("has more than the limit of {} members", max_members));
        }
        add_name(name_bytes);
    }

    void add_name(std::size_t bytes) {
        name_bytes_ += bytes;
        if (name_bytes_ > max_name_bytes) {
            throw PastLimit("has more than the limit of " + human_bytes(max_name_bytes) +
                            " in its members' names");
        }
    }

private:
    static constexpr std::uint64_t free_bytes = 1 << 30;
    static constexpr std::uint64_t max_ratio = 200;
    static constexpr std::size_t max_members = 1'000'000;
    static constexpr std::size_t max_name_bytes = 256 << 20;

    std::uint64_t max_bytes_;
    std::uint64_t bytes_ = 0;
    std::size_t members_ = 0;
    std::size_t name_bytes_ = 0;
};

}  // namespace sframe::lint
