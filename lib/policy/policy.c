/* SPDX-License-Identifier: Apache-2.0 */
/*
 * iniparser folds case, merges repeats and keeps no line numbers. So every line is scanned first,
 * and iniparser gets a copy that holds only checked values, under keys that are their numbers.
 */
#include "policy/policy.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef HAVE_INIPARSER_INIPARSER_H
#include <iniparser/iniparser.h>
#else
#include <iniparser.h>
#endif

#include "base/file.h"
#include "policy/line.h"

/* iniparser's dictionary is a list, so a large file goes to it in pieces. */
#define PIECE_ENTRIES 128

/* More than any caller knows, and what bounds the search for a repeated key. */
#define SECTION_ENTRIES_MAX 64

struct reading {
	struct policy *policy;
	struct text piece;
	size_t valued; /* entries whose value has come back */
	unsigned line;
};

static int no_memory(struct error *error)
{
	return error_set(error, "out of memory");
}

static dictionary *load_text(const struct text *text)
{
	int fd = memfd_create("trainrig-policy", MFD_CLOEXEC);
	dictionary *values = NULL;
	char path[32];

	if (fd < 0)
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	/* iniparser would print its own error if it could not open the copy. */
	if (!text->failed && file_write_all(fd, text->data, text->length) == 0 &&
	    access(path, R_OK) == 0)
		values = iniparser_load(path);
	close(fd);
	return values;
}

static int read_piece(struct reading *reading, struct error *error)
{
	struct policy *policy = reading->policy;
	dictionary *values;

	if (reading->valued == policy->entry_count)
		return 0;
	values = load_text(&reading->piece);
	if (!values)
		return error_set(error, "iniparser could not be given the file: %s",
				 strerror(errno));
	for (; reading->valued < policy->entry_count; reading->valued++) {
		const char *value;
		char key[32];

		snprintf(key, sizeof(key), "s:%zu", reading->valued);
		value = iniparser_getstring(values, key, NULL);
		if (!value || !(policy->entries[reading->valued].value = strdup(value)))
			break;
	}
	iniparser_freedict(values);
	text_free(&reading->piece);
	return reading->valued == policy->entry_count ? 0 : no_memory(error);
}

/* Makes room for one more item, doubling at each power of two. */
static void *grow(void *items, size_t count, size_t size)
{
	return count & (count - 1) ? items : realloc(items, (count ? count * 2 : 1) * size);
}

static int add_section(struct reading *reading, const struct policy_line *line, struct error *error)
{
	struct policy *policy = reading->policy;
	struct policy_section section = { .line = reading->line, .first = policy->entry_count };
	struct policy_section *sections =
		grow(policy->sections, policy->section_count, sizeof(section));

	if (!sections)
		return no_memory(error);
	policy->sections = sections;
	if (line->kind == LINE_SCOPE &&
	    !(section.scope = strndup(line->name.at, line->name.length)))
		return no_memory(error);
	sections[policy->section_count++] = section;
	return 0;
}

static int add_entry(struct reading *reading, const struct policy_line *line, struct error *error)
{
	struct policy *policy = reading->policy;
	struct policy_entry entry = { .line = reading->line }, *entries;
	struct policy_section *section;

	if (!policy->section_count)
		return error_set(error, "%s comes before any section; put [site] above it",
				 QUOTE_SPAN(line->name));
	section = &policy->sections[policy->section_count - 1];
	if (section->count == SECTION_ENTRIES_MAX)
		return error_set(error, "the section has more than %d keys", SECTION_ENTRIES_MAX);
	for (size_t i = section->first; i < policy->entry_count; i++)
		if (span_is_nocase(line->name, policy->entries[i].key))
			return error_set(error, "%s is already set on line %u",
					 policy->entries[i].key, policy->entries[i].line);
	entries = grow(policy->entries, policy->entry_count, sizeof(entry));
	if (entries)
		policy->entries = entries;
	if (!entries || !(entry.key = strndup(line->name.at, line->name.length)))
		return no_memory(error);
	for (char *c = entry.key; *c; c++)
		*c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
	text_printf(&reading->piece, "%s%zu = %.*s\n", reading->piece.length ? "" : "[s]\n",
		    policy->entry_count, SPAN_ARGS(line->value));
	entries[policy->entry_count++] = entry;
	section->count++;
	return policy->entry_count % PIECE_ENTRIES ? 0 : read_piece(reading, error);
}

static int by_name_then_line(const void *a, const void *b)
{
	const struct policy_section *left = a, *right = b;
	int order = strcmp(left->scope ? left->scope : "", right->scope ? right->scope : "");

	return order ? order : (left->line > right->line) - (left->line < right->line);
}

static int check_repeated_sections(struct reading *reading, struct error *error)
{
	size_t count = reading->policy->section_count;
	struct policy_section *sorted;
	int result = 0;

	if (count < 2)
		return 0;
	sorted = calloc(count, sizeof(*sorted));
	if (!sorted)
		return no_memory(error);
	memcpy(sorted, reading->policy->sections, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), by_name_then_line);
	for (size_t i = 1; i < count && result == 0; i++) {
		if (!sorted[i].scope || streq(sorted[i].scope, sorted[i - 1].scope)) {
			reading->line = sorted[i].line;
			result = error_set(error, "this section already began on line %u",
					   sorted[i - 1].line);
		}
	}
	free(sorted);
	return result;
}

static int read_lines(struct reading *reading, struct span rest, struct error *error)
{
	struct policy_line line;
	struct span text;

	if (rest.length >= 3 && !memcmp(rest.at, "\xef\xbb\xbf", 3))
		rest = (struct span){ rest.at + 3, rest.length - 3 };
	while (span_next(&rest, '\n', &text)) {
		reading->line++;
		if (text.length && text.at[text.length - 1] == '\r')
			text.length--;
		if (policy_line_scan(text, &line, error) < 0)
			return -1;
		if (line.kind != LINE_BLANK &&
		    (line.kind == LINE_ENTRY ? add_entry : add_section)(reading, &line, error) < 0)
			return -1;
	}
	return read_piece(reading, error) < 0 ? -1 : check_repeated_sections(reading, error);
}

int policy_parse(const char *name, const char *bytes, size_t length, struct policy *policy,
		 struct error *error)
{
	struct reading reading = { .policy = policy };
	struct error cause;
	int result;

	*policy = (struct policy){ 0 };
	result = read_lines(&reading, (struct span){ bytes, length }, &cause);
	text_free(&reading.piece);
	if (result == 0)
		return 0;
	policy_free(policy);
	return error_set(error, "%s:%u: %s", name, reading.line, cause.text);
}

void policy_free(struct policy *policy)
{
	for (size_t i = 0; i < policy->section_count; i++)
		free(policy->sections[i].scope);
	for (size_t i = 0; i < policy->entry_count; i++) {
		free(policy->entries[i].key);
		free(policy->entries[i].value);
	}
	free(policy->sections);
	free(policy->entries);
	*policy = (struct policy){ 0 };
}
