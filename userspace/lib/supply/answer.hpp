// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "supply/child.hpp"
#include "supply/supply.hpp"

namespace sframe::supply {

struct Answer {
    Outcome outcome;
    bool is_open = false;  // the failure may pass, so the request waits for another answer
};

// Gives the file's table, or throws ChildError.
using Generator = std::function<GeneratedTable()>;

inline int input_for(const Request& request) {
    return request.has(SFRAME_REQUEST_VDSO) ? the_vdso : request.file.get();
}

inline bool needs_parser(const Request& request) {
    return !request.has(SFRAME_REQUEST_SUPPLIED);
}

// Answers one request, with a table if the file needs one. A failure is part of the outcome, and
// the module is told its cause.
Answer answer(const Device& device, const Request& request, std::string path,
              const Generator& generate, bool can_retry = false);

}  // namespace sframe::supply
