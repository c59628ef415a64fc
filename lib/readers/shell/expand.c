/* SPDX-License-Identifier: Apache-2.0 */
/* Expands words into the shell's buffer, with marks where fields end, and then cuts them out. */
#include <inttypes.h>

#include "readers/shell/state.h"

struct expansion {
	struct shell *shell;
	bool splits;  /* it makes fields, not one string */
	bool pattern; /* it may match files */
	bool braces;
	bool empty_list; /* bash may then drop a field that is quoted but empty */
};

static void emit_byte(struct expansion *expansion, char c)
{
	text_append(&expansion->shell->buffer, &c, 1);
}

bool default_separators(struct shell *shell)
{
	struct value ifs = variable_get(shell, span_of("IFS"));

	return !ifs.text.at || span_is(ifs.text, " \t\n");
}

/* Adds TEXT, from the script itself if TYPED, in which case no byte of it is a mark. */
static void emit(struct expansion *expansion, struct span text, bool quoted, bool typed)
{
	struct text *buffer = &expansion->shell->buffer;
	size_t start = buffer->length;
	bool open = expansion->splits && !quoted;

	text_append(buffer, text.at, text.length);
	if (expansion->splits && quoted)
		emit_byte(expansion, MARK_QUOTED);
	for (size_t i = 0; i < text.length && !buffer->failed; i++) {
		char *c = &buffer->data[start + i];

		if (typed && is_mark(*c) && *c != HOLE_VALUE && *c != HOLE_WORD)
			*c = HOLE_ARGS;
		else if (open && is_blank(*c))
			*c = MARK_END;
		else if (open && *c == MARK_SOFT)
			*c = MARK_SOFT_SPLIT;
		else if (open && (*c == '*' || *c == '?' || *c == '['))
			expansion->pattern = true;
		else if (open && typed && *c == '{')
			expansion->braces = true;
	}
}

static void emit_value(struct expansion *expansion, struct span text, bool quoted)
{
	shell_charge(expansion->shell, text.length);
	if (expansion->splits && !quoted && !default_separators(expansion->shell))
		emit_byte(expansion, HOLE_ARGS);
	else
		emit(expansion, text, quoted, false);
}

static void emit_number(struct expansion *expansion, int64_t number, bool quoted)
{
	if (expansion->splits && !quoted && !default_separators(expansion->shell))
		emit_byte(expansion, HOLE_VALUE);
	else
		text_printf(&expansion->shell->buffer, "%" PRId64, number);
}

static bool next_element(struct span *rest, struct span *element)
{
	const char *end = rest->length ? memchr(rest->at, MARK_END, rest->length) : NULL;

	if (!end)
		return false;
	*element = (struct span){ rest->at, (size_t)(end - rest->at) };
	*rest = (struct span){ end + 1, rest->length - element->length - 1 };
	return true;
}

/* An element with a hole may be any number of elements, so those after it have no known place. */
static struct value element_at(struct shell *shell, struct value value, int64_t index)
{
	struct span rest = value.text, element;

	if (!value.is_array) {
		if (index && shell_known_span(value.text))
			value.text = span_of(NULL);
		else if (index && value.text.at)
			value.text = span_of(UNKNOWN_ARGS);
		return value;
	}
	value = (struct value){ 0 };
	while (!value.text.at && next_element(&rest, &element)) {
		shell_charge(shell, element.length / COMPARISON_DISCOUNT + 1);
		if (!shell_known_span(element) && !span_is(element, UNKNOWN_WORD))
			value.text = span_of(UNKNOWN_ARGS);
		else if (!index--)
			value.text = element;
	}
	return value;
}

static bool means_all(struct span text)
{
	return span_is(text, "@") || span_is(text, "*");
}

/* The value that PART names: an array only if it asks for all elements. */
static struct value look_up(struct shell *shell, const struct part *part)
{
	struct value unknown = { span_of(UNKNOWN_ARGS) };
	uint64_t position;
	int64_t index = 0;

	if (means_all(part->text) || span_is(part->text, "#"))
		return variable_get(shell, POSITIONAL);
	if (parse_number(part->text, 1, COUNT_MAX, &position, NULL) == 0)
		return element_at(shell, variable_get(shell, POSITIONAL), (int64_t)position - 1);
	if (!name_length(part->text) && !span_is(part->text, "0"))
		return (struct value){ span_of(UNKNOWN_VALUE) };
	if (means_all(part->subscript))
		return variable_get(shell, part->text);
	if (part->subscript.at &&
	    (!arithmetic_evaluate(shell, shell_copy(shell, part->subscript), &index) || index < 0))
		return unknown;
	return element_at(shell, variable_get(shell, part->text), index);
}

static bool only_holes(struct span text)
{
	size_t holes = 0;

	while (text.at && holes < text.length && is_mark(text.at[holes]))
		holes++;
	return holes && holes == text.length;
}

/* An element that is only a hole may be no element at all, and then parts nothing. */
static void emit_elements(struct expansion *expansion, const struct part *part, struct span rest)
{
	bool star = span_is(part->text, "*") || span_is(part->subscript, "*");
	bool joined = !expansion->splits || (star && part->quoted);
	struct span element;

	if (joined && !default_separators(expansion->shell)) {
		emit_byte(expansion, HOLE_ARGS);
		return;
	}
	expansion->empty_list |= !joined && !rest.length;
	if (joined)
		emit(expansion, span_of(""), true, false);
	for (bool parted = false; next_element(&rest, &element);) {
		shell_charge(expansion->shell, 1);
		if (only_holes(element) && !span_is(element, UNKNOWN_WORD)) {
			if (parted)
				emit_byte(expansion, joined ? MARK_SOFT : MARK_SOFT_SPLIT);
			emit_byte(expansion, shell_hole_for(expansion->shell, element));
			continue;
		}
		if (parted)
			emit_byte(expansion, joined ? ' ' : MARK_END);
		emit_value(expansion, element, part->quoted);
		parted = true;
	}
}

static void emit_plain(struct expansion *expansion, const struct part *part, struct value value)
{
	if (value.is_array)
		emit_elements(expansion, part, value.text);
	else if (value.presumed && !expansion->shell->client->guesses)
		emit_byte(expansion, HOLE_ARGS);
	else if (value.text.at)
		emit_value(expansion, value.text, part->quoted);
	else if (span_is(part->subscript, "@"))
		expansion->empty_list = true;
	else
		emit_value(expansion, span_of(""), part->quoted);
}

/* Counts elements, or ASCII characters: other text has a length that depends on the locale. */
static void emit_length(struct expansion *expansion, const struct part *part, struct value value)
{
	bool known = !value.presumed && (value.is_array || !means_all(part->subscript));
	int64_t length = 0;

	shell_charge(expansion->shell, value.text.length);
	for (size_t i = 0; i < value.text.length; i++) {
		char c = value.text.at[i];

		known &= c == MARK_END || (c == HOLE_WORD && value.is_array) ||
			 (!is_mark(c) && !(c & 0x80));
		length += !value.is_array || c == MARK_END;
	}
	if (known)
		emit_number(expansion, length, part->quoted);
	else
		emit_byte(expansion, HOLE_VALUE);
}

static void emit_parts(struct expansion *expansion, const struct part *parts);

const char *expand_perhaps(struct shell *shell, const struct part *operand)
{
	bool skipped = shell->flow.skipped;
	const char *text;

	shell->flow.skipped = true;
	text = expand_string(shell, operand);
	shell->flow.skipped = skipped || shell->flow.failed;
	return text;
}

static void emit_undecided(struct expansion *expansion, const struct part *part, struct span value)
{
	struct shell *shell = expansion->shell;
	char hole[2] = { shell_hole_for(shell, span_of(expand_perhaps(shell, part->operand))) };

	shell_charge(shell, value.length);
	if (part->operation != '+' && shell_hole_for(shell, value) == HOLE_ARGS)
		hole[0] = HOLE_ARGS;
	if (part->operation == '=' && name_length(part->text))
		variable_set(shell, part->text, hole);
	emit_byte(expansion, hole[0]);
}

static void emit_alternative(struct expansion *expansion, const struct part *part,
			     struct value value)
{
	struct shell *shell = expansion->shell;
	bool present = part->colon ? value.text.length > 0 : value.text.at != NULL;

	if (value.is_array || only_holes(value.text) ||
	    (part->operation == '=' && part->subscript.at)) {
		emit_undecided(expansion, part, value.text);
	} else if (present && part->operation != '+') {
		emit_plain(expansion, part, value);
	} else if (part->operation == '=' && name_length(part->text)) {
		variable_set(shell, part->text, expand_string(shell, part->operand));
		emit_plain(expansion, part, variable_get(shell, part->text));
	} else if (part->operation == '?' || part->operation == '=' ||
		   (expansion->splits && !part->quoted && !default_separators(shell))) {
		emit_undecided(expansion, part, span_of(UNKNOWN_ARGS));
	} else {
		emit(expansion, span_of(""), part->quoted, false);
		if (present == (part->operation == '+'))
			emit_parts(expansion, part->operand);
	}
}

/* ${@:N}. An argument with a hole may be several, so none may come before the Nth. */
static void emit_later_arguments(struct expansion *expansion, const struct part *part)
{
	const struct value all = variable_get(expansion->shell, POSITIONAL);
	const char *offset = expand_perhaps(expansion->shell, part->operand);
	struct span rest = all.text, skipped;
	uint64_t first = 0;
	bool known = all.is_array && *offset != '0' &&
		     parse_number(span_of(offset), 1, 99, &first, NULL) == 0;

	for (; known && first > 1 && next_element(&rest, &skipped); first--)
		known = shell_known_span(skipped);
	if (known)
		emit_elements(expansion, part, rest);
	else
		emit_byte(expansion, HOLE_ARGS);
}

static void emit_output(struct expansion *expansion, const struct part *part)
{
	const char *printed = substitute(expansion->shell, part);

	if (printed)
		emit_value(expansion, span_of(printed), part->quoted);
	else
		emit_byte(expansion, HOLE_ARGS);
}

static void report_index(struct shell *shell, const struct part *part)
{
	const struct shell_client *client = shell->client;
	const struct value array = variable_get(shell, part->text);
	struct span rest = array.text, element;
	size_t length = 0;

	shell_charge(shell, rest.length / COMPARISON_DISCOUNT);
	for (; array.is_array && next_element(&rest, &element); length++)
		if (!shell_known_span(element))
			return;
	if (length)
		client->indexes(client->context, shell, part->text, part->subscript, length);
}

static void report_use(struct shell *shell, const struct part *part)
{
	const struct shell_client *client = shell->client;
	const struct variable *variable;

	if (!name_length(part->text))
		return;
	variable = variable_find(shell, part->text);
	if (client->indexes && part->subscript.at && !means_all(part->subscript))
		report_index(shell, part);
	if (client->expands &&
	    (!variable->value.assigned || variable->value.level != shell->variables.level))
		client->expands(client->context, shell, variable->name,
				!part->subscript.at && !variable->unstable &&
					!variable->value.assigned);
}

static void emit_part(struct expansion *expansion, const struct part *part)
{
	struct shell *shell = expansion->shell;
	int64_t number;

	if (part->kind == PART_LITERAL) {
		emit(expansion, part->text, part->quoted, true);
	} else if (part->kind == PART_OUTPUT) {
		emit_output(expansion, part);
	} else if (part->kind == PART_OPAQUE) {
		expand_perhaps(shell, part->operand);
		if (part->operation == '=' && name_length(part->text))
			variable_set(shell, part->text, UNKNOWN_ARGS);
		emit_byte(expansion, HOLE_ARGS);
	} else if (part->kind == PART_ARITHMETIC) {
		if (arithmetic_evaluate(shell, expand_string(shell, part->operand), &number))
			emit_number(expansion, number, part->quoted);
		else
			emit_byte(expansion, HOLE_VALUE);
	} else if (part->operation == '#' || span_is(part->text, "#")) {
		emit_length(expansion, part, look_up(shell, part));
	} else if (part->operation == ':') {
		emit_later_arguments(expansion, part);
	} else if (part->operation) {
		emit_alternative(expansion, part, look_up(shell, part));
	} else {
		report_use(shell, part);
		emit_plain(expansion, part, look_up(shell, part));
	}
}

static void emit_parts(struct expansion *expansion, const struct part *parts)
{
	for (const struct part *part = parts; part; part = part->next)
		emit_part(expansion, part);
}

/* Emits a leading ~/ as the home directory, and returns what is left of FIRST. */
static struct part take_home(struct expansion *expansion, struct part first)
{
	struct value home;

	if (first.kind != PART_LITERAL || first.quoted || first.text.length < 2 ||
	    memcmp(first.text.at, "~/", 2) != 0)
		return first;
	home = variable_get(expansion->shell, span_of("HOME"));
	if (!home.is_array && shell_known_span(home.text)) {
		emit_value(expansion, home.text, true);
		span_skip(&first.text, "~");
	}
	return first;
}

/* A tilde stands for a home directory at the start of a word, and after = or : in some. */
static void emit_word(struct expansion *expansion, const struct part *parts)
{
	struct text *buffer = &expansion->shell->buffer;
	struct part first;

	if (!parts)
		return;
	first = take_home(expansion, *parts);
	for (const struct part *part = &first; part; part = part->next) {
		size_t start = buffer->length;

		emit_part(expansion, part);
		if (part->kind != PART_LITERAL || part->quoted)
			continue;
		for (size_t i = start; i < buffer->length; i++)
			if (buffer->data[i] == '~' &&
			    (i == start || strchr("=:", buffer->data[i - 1])))
				buffer->data[i] = HOLE_VALUE;
	}
}

/* Takes what was emitted since START off the buffer. */
static char *pop(struct shell *shell, size_t start)
{
	struct text *buffer = &shell->buffer;
	char *text;

	if (buffer->failed)
		shell_stop(shell, SHELL_NO_MEMORY);
	text = shell_copy(shell, (struct span){ buffer->data ? buffer->data + start : "",
						buffer->length - start });
	buffer->length = start;
	return text;
}

const char *expand_string(struct shell *shell, const struct part *parts)
{
	struct expansion expansion = { shell };
	size_t start = shell->buffer.length;

	emit_parts(&expansion, parts);
	return pop(shell, start);
}

const char *expand_assigned(struct shell *shell, const struct part *parts)
{
	struct expansion expansion = { shell };
	size_t start = shell->buffer.length;

	emit_word(&expansion, parts);
	return pop(shell, start);
}

void resolve_soft(char *text, char soft, char boundary)
{
	for (size_t i = strlen(text); i-- > 0;) {
		const char *next = text + i + 1;

		if (text[i] != soft)
			continue;
		if (*next &&
		    (!next[1] || next[1] == boundary || (boundary == ' ' && is_blank(next[1]))))
			text[i] = boundary;
		else
			text[i] = HOLE_VALUE;
	}
}

void fields_add(struct shell *shell, struct fields *fields, const char *field)
{
	if (fields->count == fields->capacity) {
		const char **old = fields->items;

		fields->capacity = fields->capacity ? 2 * fields->capacity : 8;
		fields->items =
			shell_take(shell, &shell->scratch, fields->capacity * sizeof(field));
		if (old)
			memcpy(fields->items, old, fields->count * sizeof(field));
	}
	fields->items[fields->count++] = field;
}

/* Drops the marks of quoting, and puts holes for what file names or braces may replace. */
static void finish_field(const struct expansion *expansion, char *field)
{
	bool listed = expansion->braces && (strchr(field, ',') || strstr(field, ".."));
	bool bracketed = strchr(field, ']') != NULL;
	char *to = field;

	for (const char *from = field; *from; from++) {
		bool pattern = *from == '*' || *from == '?' || (*from == '[' && bracketed);

		if ((pattern && expansion->pattern) || (*from == '{' && listed)) {
			*to++ = HOLE_VALUE;
			break;
		}
		if (*from != MARK_QUOTED)
			*to++ = *from;
	}
	if (to == field && expansion->empty_list)
		*to++ = HOLE_VALUE;
	*to = '\0';
}

void expand_fields(struct shell *shell, const struct part *parts, struct fields *out)
{
	static const char separator[] = { MARK_END, '\0' };
	struct expansion expansion = { shell, true };
	size_t start = shell->buffer.length;
	char *rest, *field;

	emit_word(&expansion, parts);
	rest = pop(shell, start);
	if (strchr(rest, MARK_SOFT_SPLIT))
		resolve_soft(rest, MARK_SOFT_SPLIT, MARK_END);
	while ((field = strsep(&rest, separator))) {
		if (!*field)
			continue;
		finish_field(&expansion, field);
		fields_add(shell, out, field);
	}
}
