/* SPDX-License-Identifier: Apache-2.0 */
#include "base/record.h"

#include <stdlib.h>

/* A NULL string is an empty field. Any other is in quotes, with awkward bytes as %XX. */
static void write_string(const char *string, struct text *out)
{
	if (!string)
		return;
	text_add(out, "\"");
	for (; *string; string++) {
		if ((unsigned char)*string < ' ' || *string == '%')
			text_printf(out, "%%%02x", (unsigned char)*string);
		else
			text_append(out, string, 1);
	}
	text_add(out, "\"");
}

static struct span read_string(struct span field, struct arena *arena)
{
	char *string = field.length >= 2 ? arena_take(arena, field.length) : NULL;
	size_t length = 0;

	for (size_t i = 1; string && i + 1 < field.length; i++) {
		string[length++] = field.at[i];
		if (field.at[i] == '%' && i + 3 < field.length) {
			const char digits[] = { field.at[i + 1], field.at[i + 2], '\0' };

			string[length - 1] = (char)strtoul(digits, NULL, 16);
			i += 2;
		}
	}
	return (struct span){ string, length };
}

static void write_fields(const char *kind, const struct field *fields, bool named,
			 const void *object, struct text *out)
{
	text_add(out, kind);
	for (; fields && fields->name; fields++) {
		text_add(out, "\t");
		if (named)
			text_printf(out, "%s=", fields->name);
		if (fields->type == FIELD_STRING)
			write_string(*(const char *const *)((const char *)object + fields->offset),
				     out);
		else
			field_format(fields, object, out);
	}
	text_add(out, "\n");
}

void record_write(const char *kind, const struct field *fields, const void *object,
		  struct text *out)
{
	write_fields(kind, fields, false, object, out);
}

void record_write_named(const char *kind, const struct field *fields, const void *object,
			struct text *out)
{
	write_fields(kind, fields, true, object, out);
}

bool record_next(struct span *rest, struct span *kind, struct span *body)
{
	/* Without its newline, the line was cut short. */
	return span_next(rest, '\n', body) && rest->at && span_next(body, '\t', kind);
}

int record_read(struct span body, const struct field *fields, void *object, struct arena *arena)
{
	struct span value;

	for (; fields->name; fields++) {
		/* Empty strings at the end of a line are trimmed off with their tabs. */
		if (!span_next(&body, '\t', &value))
			value = span_of("");
		if (fields->is_later && !value.length)
			continue;
		if (fields->type == FIELD_STRING)
			value = read_string(value, arena);
		if (field_parse(fields, value, object, NULL) < 0)
			return -1;
	}
	return 0;
}

int record_read_named(struct span body, const struct field *fields, void *object,
		      struct arena *arena)
{
	struct span item, name, value;

	while (span_next(&body, '\t', &item)) {
		const struct field *field = fields;

		if (!span_split(item, '=', &name, &value))
			return -1;
		while (field->name && !span_is(name, field->name))
			field++;
		if (!field->name)
			continue;
		/* Python puts a choice in quotes too. */
		if (field->type == FIELD_STRING || (value.length && *value.at == '"'))
			value = read_string(value, arena);
		if (field_parse(field, value, object, NULL) < 0)
			return -1;
	}
	return 0;
}
