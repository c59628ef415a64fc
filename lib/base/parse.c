/* SPDX-License-Identifier: Apache-2.0 */
#include "base/parse.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

struct span span_of(const char *string)
{
	return (struct span){ string, string ? strlen(string) : 0 };
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

struct span span_trim(struct span span)
{
	while (span.length && is_blank(span.at[0]))
		span.at++, span.length--;
	while (span.length && is_blank(span.at[span.length - 1]))
		span.length--;
	return span;
}

bool span_equals(struct span a, struct span b)
{
	return a.at && a.length == b.length && !memcmp(a.at, b.at, a.length);
}

bool span_is(struct span span, const char *string)
{
	return span_equals(span, span_of(string));
}

bool span_is_nocase(struct span span, const char *string)
{
	return span.at && strlen(string) == span.length &&
	       !strncasecmp(span.at, string, span.length);
}

bool span_skip(struct span *span, const char *prefix)
{
	size_t length = strlen(prefix);

	if (span->length < length || memcmp(span->at, prefix, length) != 0)
		return false;
	*span = (struct span){ span->at + length, span->length - length };
	return true;
}

bool span_next(struct span *rest, char separator, struct span *item)
{
	const char *end;

	if (!rest->at)
		return false;
	end = memchr(rest->at, separator, rest->length);
	if (!end) {
		*item = span_trim(*rest);
		*rest = (struct span){ 0 };
		return true;
	}
	*item = span_trim((struct span){ rest->at, (size_t)(end - rest->at) });
	rest->length -= (size_t)(end - rest->at) + 1;
	rest->at = end + 1;
	return true;
}

bool next_word(const char **rest, struct span *word)
{
	if (!*rest)
		return false;
	word->at = *rest + strspn(*rest, ", \t");
	word->length = strcspn(word->at, ", \t");
	*rest = word->at + word->length;
	return word->length > 0;
}

bool span_split(struct span span, char separator, struct span *left, struct span *right)
{
	*left = (struct span){ 0 };
	span_next(&span, separator, left);
	*right = span_trim(span);
	return span.at != NULL;
}

int parse_number(struct span span, uint64_t min, uint64_t max, uint64_t *out, struct error *error)
{
	bool valid = span.length > 0;
	uint64_t value = 0;

	for (size_t i = 0; valid && i < span.length; i++)
		valid = span.at[i] >= '0' && span.at[i] <= '9' &&
			!__builtin_mul_overflow(value, 10, &value) &&
			!__builtin_add_overflow(value, (uint64_t)(span.at[i] - '0'), &value);
	if (!valid || value < min || value > max) {
		error_set(error, "expected a whole number from %" PRIu64 " to %" PRIu64, min, max);
		return -1;
	}
	*out = value;
	return 0;
}

int parse_bool(struct span span, bool *out, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (span_is_nocase(span, words[i])) {
			*out = i % 2;
			return 0;
		}
	}
	return error_set(error, "expected yes or no");
}

int parse_choice(struct span span, const char *const *choices, struct error *error)
{
	struct text list = { 0 };

	for (int i = 0; choices[i]; i++)
		if (span_is_nocase(span, choices[i]))
			return i;
	if (!error)
		return -1;
	text_add_choices(&list, choices);
	error_set(error, "expected %s", text_string(&list));
	text_free(&list);
	return -1;
}

struct unit {
	const char *name;
	uint64_t worth;
};

static int parse_with_unit(struct span span, const struct unit *units, uint64_t max, uint64_t *out)
{
	struct span digits = { span.at, 0 }, name;

	while (digits.length < span.length && span.at[digits.length] >= '0' &&
	       span.at[digits.length] <= '9')
		digits.length++;
	name = span_trim((struct span){ span.at + digits.length, span.length - digits.length });
	while (units->name && !span_is_nocase(name, units->name))
		units++;
	if (!units->name || parse_number(digits, 0, max / units->worth, out, NULL) < 0)
		return -1;
	*out *= units->worth;
	return 0;
}

int parse_duration_ms(struct span span, uint64_t *out, struct error *error)
{
	static const struct unit units[] = { { "ms", 1 },      { "s", 1000 },	  { "m", 60000 },
					     { "h", 3600000 }, { "d", 86400000 }, { 0 } };
	const uint64_t year = 365 * 86400000ULL;

	if (parse_with_unit(span_is(span, "0") ? span_of("0s") : span, units, year, out) < 0)
		return error_set(error, "expected a duration such as 500ms, 15s, 2m or 6h");
	return 0;
}

int parse_bytes(struct span span, uint64_t *out, struct error *error)
{
	static const struct unit units[] = {
		{ "M", 1000000 },	{ "MB", 1000000 },
		{ "MiB", 1ULL << 20 },	{ "G", 1000000000 },
		{ "GB", 1000000000 },	{ "GiB", 1ULL << 30 },
		{ "T", 1000000000000 }, { "TB", 1000000000000 },
		{ "TiB", 1ULL << 40 },	{ 0 },
	};

	if (parse_with_unit(span, units, UINT64_MAX, out) < 0 || !*out)
		return error_set(error, "expected a whole number and a unit, such as 80G");
	return 0;
}

int parse_binary_bytes(struct span span, uint64_t *out, struct error *error)
{
	static const struct unit units[] = {
		{ "M", 1ULL << 20 },   { "MB", 1ULL << 20 },
		{ "MiB", 1ULL << 20 }, { "G", 1ULL << 30 },
		{ "GB", 1ULL << 30 },  { "GiB", 1ULL << 30 },
		{ "T", 1ULL << 40 },   { "TB", 1ULL << 40 },
		{ "TiB", 1ULL << 40 }, { 0 },
	};

	if (parse_with_unit(span, units, UINT64_MAX, out) < 0 || !*out)
		return error_set(error, "expected a whole number and a unit, such as 80G");
	return 0;
}

int parse_large_count(struct span span, uint64_t max, uint64_t *out)
{
	static const struct unit units[] = {
		{ "", 1 }, { "M", 1000000 }, { "B", 1000000000 }, { "T", 1000000000000 }, { 0 }
	};
	struct span whole, decimals;
	uint64_t count, scale = 1, number = 0;

	if (!span_split(span, '.', &whole, &decimals))
		return parse_with_unit(span, units, max, out) == 0 && *out ? 0 : -1;

	for (const struct unit *unit = units + 1; unit->name && decimals.length; unit++)
		if (span_is_nocase((struct span){ decimals.at + decimals.length - 1, 1 },
				   unit->name))
			scale = unit->worth;
	if (scale == 1 || parse_number(whole, 0, max / scale, &count, NULL) < 0)
		return -1;
	count *= scale;
	decimals.length--;
	for (size_t i = 0; i < decimals.length; i++)
		scale /= 10;
	if (!scale || parse_number(decimals, 0, UINT64_MAX, &number, NULL) < 0)
		return -1;
	*out = count + number * scale;
	return *out && *out <= max ? 0 : -1;
}

int parse_version(struct span span, unsigned *out, struct error *error)
{
	uint64_t parts[3] = { 0 };
	size_t count = 0;
	bool valid = span.at != NULL;
	struct span part;

	while (valid && span_next(&span, '.', &part))
		valid = count < COUNT_OF(parts) &&
			parse_number(part, 0, 999, &parts[count++], NULL) == 0;
	if (!valid)
		return error_set(error, "expected a version such as 9.0");
	*out = VERSION_OF(parts[0], parts[1]);
	return 0;
}

uint64_t number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}
