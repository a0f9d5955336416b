// SPDX-License-Identifier: GPL-2.0-or-later
/* Calls through the PLT, unless it is built to be self-contained. */
#include <stdio.h>

#ifdef SELF_CONTAINED
static int __attribute__((noipa)) print(const char *text)
{
	return *text;
}
#else
#define print puts
#endif

int main(int argc, char **argv)
{
	return print(argv[0]) + argc;
}
