// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

// A function marked [[OPAQUE]] keeps its own frame, name and calling convention.
#if __has_cpp_attribute(gnu::noipa)
#define OPAQUE gnu::noipa
#else
#define OPAQUE gnu::noinline
#endif
