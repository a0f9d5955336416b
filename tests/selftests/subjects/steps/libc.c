// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sorting, formatting, parsing, allocation, strings, mathematics and clocks, for any C library.
 * This is C, and does without workload.hpp, because musl has no C++ library.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORD_BYTES 64

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static double calculate(double x)
{
	return sin(x) + cos(3 * x) + exp(x / 9) + log(x) + pow(x, 1.7) + atan2(x, 2) + fmod(x, 0.3);
}

static void work(FILE *sink, int count)
{
	char **words = calloc(count, sizeof(*words));
	char *text = calloc(count, WORD_BYTES);
	time_t when = 86400L * 365 * count;
	struct timespec now;
	struct tm date;

	if (!words || !text)
		abort();
	for (int i = 0; i < count; i++) {
		char word[WORD_BYTES];

		snprintf(word, sizeof(word), "%.4f %#x %-6s|", calculate(i * 7 % 11 + 0.5), i, "a");
		words[i] = strdup(word);
		if (!words[i])
			abort();
	}
	qsort(words, count, sizeof(*words), compare);
	for (int i = 0; i < count; i++) {
		char *rest;
		double value = strtod(words[i], &rest);

		fprintf(sink, "%g %ld\n", value, strtol(rest, NULL, 0));
		strcat(text, words[i]);
		free(words[i]);
	}
	memmove(text + 3, text, strlen(text) + 1);
	fprintf(sink, "%s %zu\n", strstr(text, "0x3"), strcspn(text, "|"));
	strftime(text, WORD_BYTES, "%F %T", gmtime_r(&when, &date));
	fputs(text, sink);
	for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_BOOTTIME; clock++) {
		clock_getres(clock, &now);
		clock_gettime(clock, &now);
	}
	fflush(sink);
	free(text);
	free(words);
}

int main(void)
{
	const char *setting = getenv("SFRAME_STEPS_ROUNDS");
	long rounds = setting ? strtol(setting, NULL, 10) : 1;
	FILE *sink = fopen("/dev/null", "w");

	if (!sink)
		return 1;
	for (int pass = 0; pass < 2; pass++) {
		for (int i = 0; i < rounds; i++)
			work(sink, 8 + i);
		getppid();
	}
	return 0;
}
