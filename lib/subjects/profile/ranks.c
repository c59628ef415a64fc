/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/profile/ranks.h"

#include <inttypes.h>

#include "base/parse.h"

struct range {
	uint64_t low, high;
};

static int parse_range(struct span item, struct range *out, struct error *error)
{
	struct span low, high;

	if (!span_split(item, '-', &low, &high))
		high = low;
	if (parse_number(low, 0, COUNT_MAX, &out->low, NULL) < 0 ||
	    parse_number(high, 0, COUNT_MAX, &out->high, NULL) < 0)
		return error_set(error,
				 "expected all, or ranks from 0 to %" PRIu64 " as in 0,8-9, not %s",
				 COUNT_MAX, QUOTE_SPAN(item));
	if (out->low > out->high)
		return error_set(error, "the range %s runs backwards: write %" PRIu64 "-%" PRIu64,
				 QUOTE_SPAN(item), out->high, out->low);
	return 0;
}

/* Ranges may overlap and come in any order, so go over them until none extends the run. */
static uint64_t count_leading(const char *value)
{
	uint64_t leading = 0, before;

	do {
		struct span rest = span_of(value), item;
		struct range range = { 0 };

		before = leading;
		while (span_next(&rest, ',', &item) && parse_range(item, &range, NULL) == 0)
			if (range.low <= leading && leading <= range.high)
				leading = range.high + 1;
	} while (leading != before);
	return leading;
}

int ranks_parse(const char *value, struct ranks *out, struct text *plain, struct error *error)
{
	struct span rest = span_of(value), item;
	struct range range = { 0 };

	*out = (struct ranks){ .all = span_is_nocase(span_trim(rest), "all") };
	if (out->all) {
		if (plain)
			text_add(plain, "all");
		return 0;
	}
	for (const char *comma = ""; span_next(&rest, ',', &item); comma = ",") {
		if (parse_range(item, &range, error) < 0)
			return -1;
		if (range.high > out->highest)
			out->highest = range.high;
		if (plain)
			text_printf(plain, "%s%" PRIu64, comma, range.low);
		if (plain && range.high > range.low)
			text_printf(plain, "-%" PRIu64, range.high);
	}
	out->leading = count_leading(value);
	return 0;
}

bool ranks_include(const char *list, uint64_t rank)
{
	struct span rest = span_of(list), item;
	struct range range = { 0 };

	while (span_next(&rest, ',', &item) && parse_range(item, &range, NULL) == 0)
		if (range.low <= rank && rank <= range.high)
			return true;
	return streq(list, "all");
}
