// SPDX-License-Identifier: GPL-2.0-or-later
// All that stepping needs to know about the architecture: a Machine and a Tracee.
#pragma once

#ifdef __aarch64__
#include "steps/arm64.hpp"
#else
#include "steps/x86_64.hpp"
#endif
