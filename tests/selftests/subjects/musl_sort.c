// SPDX-License-Identifier: GPL-2.0-or-later
/* Spends its time in a callback from qsort(). This is C because musl has no C++ library. */
#include <stdlib.h>
#include <time.h>

#define OPAQUE __attribute__((__noipa__))

/* It keeps a loop, and keeps the call before it from becoming a jump. */
static inline void barrier(void)
{
	asm volatile("" : : : "memory");
}

static OPAQUE void inner(void)
{
	for (int i = 0; i < 100000; i++)
		barrier();
}

static OPAQUE int compare(const void *a, const void *b)
{
	inner();
	barrier();
	return *(const int *)a - *(const int *)b;
}

static OPAQUE void middle(void)
{
	int numbers[] = { 8, 3, 11, 5, 1, 9, 12, 2, 7, 10, 4, 6 };

	qsort(numbers, 12, sizeof(int), compare);
}

static OPAQUE void outer(void)
{
	middle();
	barrier();
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 2)
		outer();
	return 0;
}
