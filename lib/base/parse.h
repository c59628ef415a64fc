/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts text into spans, and reads numbers, durations and versions strictly. */
#pragma once

#include "base/error.h"

/* The largest count that an option takes, and the longest value. */
#define COUNT_MAX ((uint64_t)INT32_MAX)
#define VALUE_MAX 4096

#define QUOTE_SPAN(span) QUOTE_N((span).at, (span).length)

/* NULL gives a span with no items. */
struct span span_of(const char *string);
struct span span_trim(struct span span);
bool span_equals(struct span a, struct span b);
bool span_is(struct span span, const char *string);
bool span_is_nocase(struct span span, const char *string);

/* Takes PREFIX off the front of SPAN, if it is there. */
bool span_skip(struct span *span, const char *prefix);

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/*
 * Takes the next SEPARATOR-delimited item off REST, trimmed of blanks. Empty items count, so
 * "a,,b" has three and "" has one. Returns false after the last.
 */
bool span_next(struct span *rest, char separator, struct span *item);

/* Takes the next word off REST, which may be NULL. Commas and blanks, in any number, part words. */
bool next_word(const char **rest, struct span *word);

/* Splits at the first SEPARATOR and trims both sides. False, with all in LEFT, if there is none. */
bool span_split(struct span span, char separator, struct span *left, struct span *right);

/* The number that follows the first LABEL in a text of the kernel's; 0 if there is none. */
uint64_t number_after(const char *text, const char *label);

/*
 * These take the whole span or fail: no sign, blank, fraction or trailing text. They return 0, or
 * -1 with what was expected in ERROR ("expected ..."); the caller adds the name and the value.
 */
int parse_number(struct span span, uint64_t min, uint64_t max, uint64_t *out, struct error *error);

/* yes/no, true/false, on/off or 1/0, in any case. */
int parse_bool(struct span span, bool *out, struct error *error);

/* Returns the index of the word, in any case, among CHOICES, which end with NULL. */
int parse_choice(struct span span, const char *const *choices, struct error *error);

/* A whole number and a unit (ms, s, m, h, d), or 0. At most a year. */
int parse_duration_ms(struct span span, uint64_t *out, struct error *error);

/* A whole number and a unit: M, G or T (also MB, GB, TB) in powers of 1000, or MiB, GiB or TiB. */
int parse_bytes(struct span span, uint64_t *out, struct error *error);

/* The same, but every unit is a power of 1024, as in Slurm and on a GPU's label. */
int parse_binary_bytes(struct span span, uint64_t *out, struct error *error);

/* From 1 to MAX: a whole number, or one with M, B or T, which may have decimals. Else -1. */
int parse_large_count(struct span span, uint64_t max, uint64_t *out);

/* MAJOR[.MINOR[.PATCH]] as VERSION_OF(major, minor); the patch level is dropped. */
#define VERSION_OF(major, minor) ((unsigned)(major)*1000U + (unsigned)(minor))
int parse_version(struct span span, unsigned *out, struct error *error);

/* For printf's "%u.%u". */
#define VERSION_ARGS(version) (version) / VERSION_OF(1, 0), (version) % VERSION_OF(1, 0)
