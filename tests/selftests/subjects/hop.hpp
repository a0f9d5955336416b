// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

// Calls back from three frames inside a library, none of which has a frame pointer.
using Hop = void(void (*callback)(void*), void* argument);
extern "C" Hop hop;

inline constexpr int hop_frames = 3;
