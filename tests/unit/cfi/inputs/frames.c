// SPDX-License-Identifier: GPL-2.0-or-later
/* Frames of several shapes, enough of them that compressing their unwind data pays. */
void (*use)(void *pointer, long number);

#define FRAMES(n)                                  \
	long saves_##n(long a, long b, long c)     \
	{                                          \
		if (a == n)                        \
			return b;                  \
		use(0, a);                         \
		use(0, b);                         \
		return a * b + c;                  \
	}                                          \
	void large_##n(long a)                     \
	{                                          \
		char buffer[1000 * n];             \
		use(buffer, a);                    \
	}                                          \
	void variable_##n(long a)                  \
	{                                          \
		use(__builtin_alloca(a), n);       \
	}

FRAMES(1)
FRAMES(2)
FRAMES(3)
FRAMES(4)

/* Nothing can refer to it, so --gc-sections discards it. */
__attribute__((visibility("hidden"))) long unused(long a)
{
	use(0, a);
	return a;
}
