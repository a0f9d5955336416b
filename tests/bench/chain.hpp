// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

inline constexpr int max_chain_depth = 100;

// Calls back from inside `depth` distinct functions.
extern "C" void chain(int depth, void (*callback)(void*), void* argument);
