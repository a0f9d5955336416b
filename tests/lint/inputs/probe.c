// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints what a rewrite could spoil: its data, its .bss, and where its headers are said to be. */
#include <elf.h>
#include <stdio.h>
#include <sys/auxv.h>

#ifndef BSS_BYTES
#define BSS_BYTES 100000
#endif

char zeros[BSS_BYTES];
static __thread int seed = 7;

int sum(int count)
{
	int i, total = seed;

	for (i = 0; i < count; i++)
		total += zeros[i] + 1;
	zeros[BSS_BYTES - 1] = 1;
	return total;
}

int main(int argc, char **argv)
{
	const Elf64_Ehdr *header;
	unsigned long assumed;

	asm("lea __ehdr_start(%%rip), %0" : "=r"(header));
	/* This is where Linux before 5.18 says that they are. */
	assumed = (unsigned long)header + header->e_phoff;
	printf("sum %d\n", sum(5000));
	if (argc > 1)
		printf("headers %s\n", getauxval(AT_PHDR) == assumed ? "in place" : "moved");
	return 0;
}
