/* SPDX-License-Identifier: Apache-2.0 */
/* Parses words: quoting, and the expansions that start with a dollar sign. */
#include "readers/shell/state.h"

#define SUBSCRIPT_MAX 256

struct parts {
	struct part *first, *last;
};

static struct part *add(struct parser *parser, struct parts *parts, enum part_kind kind,
			bool quoted)
{
	struct part *part = NEW(parser->shell, struct part);

	part->kind = kind;
	part->quoted = quoted;
	*(parts->last ? &parts->last->next : &parts->first) = part;
	return parts->last = part;
}

/* Takes the next LENGTH bytes as they are. */
static void add_literal(struct parser *parser, struct parts *parts, size_t length, bool quoted)
{
	struct part *last = parts->last;

	if (last && last->kind == PART_LITERAL && last->quoted == quoted &&
	    last->text.at + last->text.length == parser->at)
		last->text.length += length;
	else
		add(parser, parts, PART_LITERAL, quoted)->text =
			(struct span){ parser->at, length };
	parser->at += length;
}

size_t name_length(struct span text)
{
	size_t length = 0;

	for (; length < text.length; length++) {
		char c = text.at[length];

		if (c != '_' && !(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z') &&
		    !(length && is_digit(c)))
			break;
	}
	return length;
}

static struct span take_span(struct parser *parser, size_t length)
{
	parser->at += length;
	return (struct span){ parser->at - length, length };
}

static struct span rest(const struct parser *parser)
{
	return (struct span){ parser->at, (size_t)(parser->end - parser->at) };
}

/* The bytes before the next CLOSE, which a backslash may escape. */
static size_t length_before(struct parser *parser, char close, bool escapes)
{
	size_t length = 0;

	while (peek(parser, length) != close) {
		if (!peek(parser, length))
			parser_fail(parser);
		length += escapes && peek(parser, length) == '\\' ? 2 : 1;
	}
	return length;
}

static void parse_substitution(struct parser *parser, struct parts *parts, enum part_kind kind,
			       bool quoted)
{
	struct node *commands = parse_list(parser);

	if (!take(parser, ")"))
		parser_fail(parser);
	add(parser, parts, kind, quoted)->commands = commands;
}

/* bash parses this text only when it comes to run it. */
static void parse_backquoted(struct parser *parser, struct parts *parts, bool quoted)
{
	add(parser, parts, PART_OUTPUT, quoted)->text =
		take_span(parser, length_before(parser, '`', true));
	parser->at++;
}

/* The next byte, and those after it that mean nothing to the shell anywhere. */
static size_t plain_length(const struct parser *parser)
{
	size_t length = 1;

	for (char c; (c = peek(parser, length)); length++)
		if (!(c >= '-' && c <= ':') && c != '_' && !((c | ' ') >= 'a' && (c | ' ') <= 'z'))
			break;
	return length;
}

static void parse_dollar(struct parser *parser, struct parts *parts, bool quoted);

/* One piece of text in which only $, ` and a backslash before one of ESCAPABLE are special. */
static void parse_quoted_piece(struct parser *parser, struct parts *parts, const char *escapable)
{
	char next = peek(parser, 1);

	if (!peek(parser, 0))
		parser_fail(parser);
	if (take(parser, "\\\n"))
		return;
	if (take(parser, "`")) {
		parse_backquoted(parser, parts, true);
	} else if (peek(parser, 0) == '$') {
		parse_dollar(parser, parts, true);
	} else {
		if (peek(parser, 0) == '\\' && next && strchr(escapable, next))
			parser->at++;
		add_literal(parser, parts, plain_length(parser), true);
	}
}

static void parse_double_quoted(struct parser *parser, struct parts *parts)
{
	while (take(parser, "\\\n"))
		continue;
	if (peek(parser, 0) == '"')
		add_literal(parser, parts, 0, true);
	while (!take(parser, "\""))
		parse_quoted_piece(parser, parts, "$`\"\\");
}

static void parse_unquoted_piece(struct parser *parser, struct parts *parts)
{
	char c = peek(parser, 0);

	if (!c)
		parser_fail(parser);
	if (c == '$') {
		parse_dollar(parser, parts, false);
	} else if (take(parser, "`")) {
		parse_backquoted(parser, parts, false);
	} else if (take(parser, "'")) {
		add_literal(parser, parts, length_before(parser, '\'', false), true);
		parser->at++;
	} else if (take(parser, "\"")) {
		parse_double_quoted(parser, parts);
	} else if (c != '\\' || !peek(parser, 1)) {
		add_literal(parser, parts, plain_length(parser), false);
	} else if (!take(parser, "\\\n")) {
		parser->at++;
		add_literal(parser, parts, 1, true);
	}
}

/* Reads up to the closing brace. False if it holds quoting that shells read in different ways. */
static bool parse_operand(struct parser *parser, struct part *part)
{
	struct parts operand = { 0 };
	const char *start = parser->at;
	bool plain = true;

	shell_descend(parser->shell);
	while (!take(parser, "}")) {
		char c = peek(parser, 0);

		if (c == '~' || c == '{' || (c == '\'' && part->quoted))
			plain = false;
		if (!part->quoted || c == '"' || c == '\'' || c == '\\')
			parse_unquoted_piece(parser, &operand);
		else
			parse_quoted_piece(parser, &operand, "");
	}
	shell_ascend(parser->shell);
	part->operand = operand.first;
	return plain && !memchr(start, '\\', (size_t)(parser->at - start));
}

static struct span take_parameter_name(struct parser *parser, bool braced)
{
	size_t length = name_length(rest(parser));

	while (braced && is_digit(peek(parser, length)))
		length++;
	if (!length && peek(parser, 0) && strchr("@*#?-$!0123456789", peek(parser, 0)))
		length = 1;
	return take_span(parser, length);
}

/* Takes [@], [*], [3], [NAME], [$NAME] or [${NAME}], and leaves a harder subscript unread. */
static void take_subscript(struct parser *parser, struct part *part)
{
	const bool expands = peek(parser, 1) == '$', braced = expands && peek(parser, 2) == '{';
	const size_t start = 1 + (size_t)expands + braced;
	struct span text;
	size_t end = start;

	if (peek(parser, 0) != '[')
		return;
	while (!strchr("[]{}()$`'\"\\=+- \n", peek(parser, end)))
		end++;
	if (end == start || (braced && peek(parser, end) != '}') ||
	    peek(parser, end + braced) != ']')
		return;
	text = (struct span){ parser->at + start, end - start };
	if (expands && name_length(text) != text.length)
		return;
	part->subscript = text;
	parser->at += end + braced + 1;
}

static void parse_braces(struct parser *parser, struct parts *parts, bool quoted)
{
	struct part *part = add(parser, parts, PART_PARAMETER, quoted);
	bool followed = peek(parser, 0) != '!';

	if (peek(parser, 1) != '}' && take(parser, "#"))
		part->operation = '#';
	part->text = take_parameter_name(parser, true);
	take_subscript(parser, part);
	if (peek(parser, 0) != '}') {
		followed &= !part->operation;
		part->colon = take(parser, ":");
		if (peek(parser, 0) && strchr("-=+?", peek(parser, 0)))
			part->operation = *parser->at++;
		else if (part->colon && span_is(part->text, "@"))
			part->operation = ':';
		else
			followed = false;
	}
	if (!parse_operand(parser, part) || !followed || !part->text.length)
		part->kind = PART_OPAQUE;
}

static void parse_ansi_quoted(struct parser *parser, struct parts *parts)
{
	size_t length = length_before(parser, '\'', true);

	if (memchr(parser->at, '\\', length)) {
		add(parser, parts, PART_OPAQUE, true);
		parser->at += length;
	} else {
		add_literal(parser, parts, length, true);
	}
	parser->at++;
}

static void parse_dollar(struct parser *parser, struct parts *parts, bool quoted)
{
	const char *start = parser->at++;
	struct part *arithmetic;
	struct span name;

	if ((arithmetic = parse_arithmetic(parser))) {
		add(parser, parts, PART_ARITHMETIC, quoted)->operand = arithmetic->operand;
	} else if (take(parser, "(")) {
		parse_substitution(parser, parts, PART_OUTPUT, quoted);
	} else if (take(parser, "{")) {
		parse_braces(parser, parts, quoted);
	} else if (take(parser, "[")) {
		parser->at += length_before(parser, ']', false) + 1;
		add(parser, parts, PART_OPAQUE, quoted);
	} else if (!quoted && take(parser, "'")) {
		parse_ansi_quoted(parser, parts);
	} else if (!quoted && take(parser, "\"")) {
		parse_double_quoted(parser, parts);
	} else if ((name = take_parameter_name(parser, false)).length) {
		/* A continuation may come in the middle of a name, and braces may add to one. */
		bool cut = take(parser, "\\\n") && !ends_word(peek(parser, 0)) &&
			   !strchr("$\"'-/", peek(parser, 0));

		cut |= !quoted && peek(parser, 0) == '{';
		add(parser, parts, cut ? PART_OPAQUE : PART_PARAMETER, quoted)->text = name;
	} else {
		parser->at = start;
		add_literal(parser, parts, 1, quoted);
	}
}

/* Where the parenthesis at the parser closes. The search is charged, since it may be repeated. */
static size_t closing_parenthesis(struct parser *parser, size_t from)
{
	size_t at = from;

	for (size_t open = 1; peek(parser, at); at++) {
		open += peek(parser, at) == '(';
		if (peek(parser, at) == ')' && !--open)
			break;
	}
	shell_charge(parser->shell, at / COMPARISON_DISCOUNT);
	return at;
}

struct part *parse_arithmetic(struct parser *parser)
{
	struct parts whole = { 0 }, expression = { 0 };
	const char *end;
	size_t close;

	if (peek(parser, 0) != '(' || peek(parser, 1) != '(')
		return NULL;
	close = closing_parenthesis(parser, 2);
	if (peek(parser, close + 1) != ')')
		return NULL;
	end = parser->at + close;
	shell_descend(parser->shell);
	for (parser->at += 2; parser->at < end;)
		if (!take(parser, "\""))
			parse_quoted_piece(parser, &expression, "$`\"\\");
	shell_ascend(parser->shell);
	if (!take(parser, "))"))
		parser_fail(parser);
	add(parser, &whole, PART_ARITHMETIC, true)->operand = expression.first;
	return whole.first;
}

struct part *parse_parts(struct parser *parser)
{
	struct parts parts = { 0 };

	for (;;) {
		if (take(parser, "<(") || take(parser, ">(")) {
			parse_substitution(parser, &parts, PART_OPAQUE, true);
		} else if (ends_word(peek(parser, 0))) {
			return parts.first;
		} else if (peek(parser, 1) == '(' && strchr("?*+@!", peek(parser, 0))) {
			size_t close = closing_parenthesis(parser, 2);

			if (!peek(parser, close))
				parser_fail(parser);
			parser->at += close + 1;
			add(parser, &parts, PART_OPAQUE, false);
		} else {
			parse_unquoted_piece(parser, &parts);
		}
	}
}

struct part *parse_document(struct parser *parser)
{
	struct parts parts = { 0 };

	while (peek(parser, 0))
		parse_quoted_piece(parser, &parts, "$`\\");
	/* Here bash squeezes the blanks inside the arguments, in some releases. */
	for (struct part *part = parts.first; part; part = part->next)
		if (part->kind == PART_PARAMETER && span_is(part->text, "*"))
			part->kind = PART_OPAQUE;
	return parts.first;
}

static void parse_elements(struct parser *parser, struct word *word)
{
	struct word **tail = &word->elements;

	word->is_array = true;
	for (skip_lines(parser); !take(parser, ")"); skip_lines(parser)) {
		word->subscripted |= peek(parser, 0) == '[';
		*tail = NEW(parser->shell, struct word);
		(*tail)->parts = parse_parts(parser);
		if (!(*tail)->parts)
			parser_fail(parser);
		tail = &(*tail)->next;
	}
}

/* Takes NAME=, NAME+= or NAME[...]= if one comes next. */
static void take_assigned_name(struct parser *parser, struct word *word)
{
	size_t length = name_length(rest(parser)), at = length;
	bool subscripted = peek(parser, at) == '[', appends;

	if (subscripted) {
		while (at < length + SUBSCRIPT_MAX && !strchr("];\n", peek(parser, at)))
			at++;
		if (peek(parser, at++) != ']')
			return;
	}
	appends = peek(parser, at) == '+';
	if (!length || peek(parser, at + appends) != '=')
		return;
	*word = (struct word){ { parser->at, length }, appends, subscripted };
	parser->at += at + appends + 1;
}

struct word *parse_word(struct parser *parser)
{
	struct word *word = NEW(parser->shell, struct word);

	take_assigned_name(parser, word);
	if (word->name.at && take(parser, "("))
		parse_elements(parser, word);
	else
		word->parts = parse_parts(parser);
	return word->name.at || word->parts ? word : NULL;
}
