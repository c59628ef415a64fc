/* SPDX-License-Identifier: Apache-2.0 */
/* Small helpers that every file may want. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(number) (1U << (number))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Part of a string that someone else owns. */
struct span {
	const char *at;
	size_t length;
};

/* For printf's "%.*s". */
#define SPAN_ARGS(span) (int)(span).length, (span).at

/* Either string may be NULL, which equals nothing. */
static inline bool streq(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

/* What follows PREFIX in TEXT, or NULL if TEXT doesn't start with it. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* STRING, or NULL if it is empty. */
static inline const char *nonempty(const char *string)
{
	return string && string[0] ? string : NULL;
}

/* A product that stops at UINT64_MAX, which divides no figure that a job can give. */
static inline uint64_t times(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* The largest part when TOTAL is spread evenly over PARTS; 0 if there are none. */
static inline uint64_t largest_share(uint64_t total, uint64_t parts)
{
	return parts ? (total + parts - 1) / parts : 0;
}

/* FNV-1a. It tells texts apart, but is no defence against one that was made to collide. */
static inline uint64_t hash_bytes(const char *bytes, size_t length)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3ULL;
	return hash;
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static inline int64_t monotonic_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
