/* SPDX-License-Identifier: Apache-2.0 */
#include "rehearsal/hostlist.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

struct expansion {
	uint64_t count, most;
	struct text *out;
};

/* DONE is the name so far, and REST may have more brackets. */
static bool expand_name(struct expansion *expansion, const char *done, struct span rest)
{
	struct span plain, ranges, range, first, last;
	char name[HOST_NAME_MAX + 1];
	uint64_t from, to;

	if (!span_split(rest, '[', &plain, &rest)) {
		text_printf(expansion->out, "%s%.*s\n", done, SPAN_ARGS(plain));
		expansion->count++;
		return true;
	}
	if (!span_split(rest, ']', &ranges, &rest))
		return false;
	while (span_next(&ranges, ',', &range)) {
		if (!span_split(range, '-', &first, &last))
			last = first;
		if (parse_number(first, 0, COUNT_MAX, &from, NULL) < 0 ||
		    parse_number(last, from, COUNT_MAX, &to, NULL) < 0)
			return false;
		for (; from <= to && expansion->count < expansion->most; from++)
			if (snprintf(name, sizeof(name), "%s%.*s%0*" PRIu64, done, SPAN_ARGS(plain),
				     (int)first.length, from) >= (int)sizeof(name) ||
			    !expand_name(expansion, name, rest))
				return false;
	}
	return true;
}

uint64_t hostlist_expand(struct span list, uint64_t most, struct text *out)
{
	struct expansion expansion = { 0, most, out };
	bool in_brackets = false;
	size_t start = 0;

	for (size_t i = 0; i <= list.length && expansion.count < most; i++) {
		if (i < list.length && (in_brackets || !strchr(", \n", list.at[i]))) {
			in_brackets = list.at[i] == '[' || (in_brackets && list.at[i] != ']');
			continue;
		}
		if (i > start &&
		    !expand_name(&expansion, "", (struct span){ list.at + start, i - start }))
			return 0;
		start = i + 1;
	}
	return expansion.count;
}

struct host {
	struct span prefix, digits;
	uint64_t number;
	bool is_numbered;
};

/* Past the last name, it gives one that is empty. */
static struct host next_host(struct span *names)
{
	struct host host = { { "" }, { "" } };
	struct span name;

	if (!span_next(names, '\n', &name))
		return host;
	host.prefix = name;
	while (host.prefix.length && isdigit((unsigned char)name.at[host.prefix.length - 1]))
		host.prefix.length--;
	host.digits =
		(struct span){ name.at + host.prefix.length, name.length - host.prefix.length };
	host.is_numbered = parse_number(host.digits, 0, COUNT_MAX, &host.number, NULL) == 0;
	return host;
}

static bool are_alike(const struct host *a, const struct host *b)
{
	return a->is_numbered && b->is_numbered && span_equals(a->prefix, b->prefix);
}

static bool follows(const struct host *a, const struct host *b)
{
	return are_alike(a, b) && b->number == a->number + 1 &&
	       (a->digits.length == b->digits.length || *b->digits.at != '0');
}

void hostlist_compress(struct span names, struct text *out)
{
	struct host before = { 0 }, host = next_host(&names);

	while (host.prefix.length || host.digits.length) {
		const struct host after = next_host(&names);

		if (!are_alike(&before, &host))
			text_printf(out, "%s%.*s%s%.*s", before.prefix.at ? "," : "",
				    SPAN_ARGS(host.prefix), are_alike(&host, &after) ? "[" : "",
				    SPAN_ARGS(host.digits));
		else if (!follows(&before, &host))
			text_printf(out, ",%.*s", SPAN_ARGS(host.digits));
		else if (!follows(&host, &after))
			text_printf(out, "-%.*s", SPAN_ARGS(host.digits));
		if (are_alike(&before, &host) && !are_alike(&host, &after))
			text_add(out, "]");
		before = host;
		host = after;
	}
}
