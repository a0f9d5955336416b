// SPDX-License-Identifier: GPL-2.0-or-later
/* Preloaded, it kills the process when the new file is written but not yet in place. */
#include <signal.h>
#include <unistd.h>

int fsync(int fd)
{
	return raise(SIGKILL);
}
