// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

// Calls back from three frames inside a library, none of which has a frame pointer.
extern "C" void hop(void (*callback)(void*), void* argument);

inline constexpr int hop_frames = 3;
