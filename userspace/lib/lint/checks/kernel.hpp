// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/file.hpp"
#include "lint/model/report.hpp"

namespace sframe::lint {

// load_table() on the whole file. It needs nothing of libelf, so it answers for any file.
Verdict load_as_kernel(const File& file, std::uint32_t abi);

KernelVerdict summarize(const Verdict& verdict);

}  // namespace sframe::lint
