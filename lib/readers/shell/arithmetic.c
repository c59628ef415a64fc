/* SPDX-License-Identifier: Apache-2.0 */
/* Evaluates $((...)) as bash does: in 64 bits that wrap. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "readers/shell/state.h"

struct calculation {
	struct shell *shell;
	struct parser input;
	bool unknown;
	bool failed; /* bash reports an error, and gives up the line */
};

/* Longer tokens come before their prefixes. */
static const struct binary {
	const char *token;
	char code;
	int rank;
} binaries[] = {
	{ "**", 'p', 11 }, { "<<", 'l', 8 }, { ">>", 'r', 8 }, { "<=", 'L', 7 }, { ">=", 'G', 7 },
	{ "==", '=', 6 },  { "!=", '!', 6 }, { "&&", 'a', 2 }, { "||", 'o', 1 }, { "*", '*', 10 },
	{ "/", '/', 10 },  { "%", '%', 10 }, { "+", '+', 9 },  { "-", '-', 9 },	 { "<", '<', 7 },
	{ ">", '>', 7 },   { "&", '&', 5 },  { "^", '^', 4 },  { "|", '|', 3 },
};

static int64_t fail(struct calculation *calculation)
{
	calculation->failed = true;
	calculation->input.at = calculation->input.end;
	return 0;
}

static int64_t power(uint64_t base, uint64_t exponent)
{
	uint64_t result = 1;

	for (; exponent; exponent >>= 1, base *= base)
		if (exponent & 1)
			result *= base;
	return (int64_t)result;
}

static int64_t apply(struct calculation *calculation, char code, int64_t a, int64_t b)
{
	bool divides = code == '/' || code == '%', shifts = code == 'l' || code == 'r';

	if ((divides && (b == 0 || (b == -1 && a == INT64_MIN))) || (code == 'p' && b < 0) ||
	    (shifts && (b < 0 || b > 63)))
		return calculation->unknown ? 0 : fail(calculation);
	/* clang-format off */
	switch (code) {
	case 'p': return power((uint64_t)a, (uint64_t)b);
	case '*': return (int64_t)((uint64_t)a * (uint64_t)b);
	case '+': return (int64_t)((uint64_t)a + (uint64_t)b);
	case '-': return (int64_t)((uint64_t)a - (uint64_t)b);
	case 'l': return (int64_t)((uint64_t)a << b);
	case 'r': return a >> b;
	case '/': return a / b;
	case '%': return a % b;
	case '<': return a < b;
	case '>': return a > b;
	case 'L': return a <= b;
	case 'G': return a >= b;
	case '=': return a == b;
	case '!': return a != b;
	case '&': return a & b;
	case '^': return a ^ b;
	case '|': return a | b;
	case 'a': return a && b;
	default: return a || b;
	}
	/* clang-format on */
}

static bool take_token(struct calculation *calculation, const char *token)
{
	while (is_blank(peek(&calculation->input, 0)))
		calculation->input.at++;
	return take(&calculation->input, token);
}

static int64_t evaluate_whole(struct calculation *calculation);
static int64_t evaluate_conditional(struct calculation *calculation);

static bool assigns(const char *text)
{
	for (const char *at = text; (at = strchr(at, '=')); at += strspn(at, "=")) {
		bool shifts = at - text > 1 && strchr("<>", at[-1]) && at[-2] == at[-1];

		if (at[1] != '=' && (at == text || shifts || !strchr("!<>", at[-1])))
			return true;
	}
	return strstr(text, "++") || strstr(text, "--");
}

/* A variable's value is itself an expression. */
static int64_t evaluate_variable(struct calculation *calculation, struct span name)
{
	struct shell *shell = calculation->shell;
	struct value value = variable_get(shell, name);
	struct calculation inner = { shell };
	int64_t result;

	shell_charge(shell, value.text.length + 1);
	if (!value.text.at || value.is_array || !shell_known_span(value.text)) {
		calculation->unknown = true;
		return 0;
	}
	inner.input.at = shell_copy(shell, value.text);
	inner.input.end = inner.input.at + value.text.length;
	if (assigns(inner.input.at) || span_is(name, inner.input.at)) {
		shell_forget(shell);
		return fail(calculation);
	}
	result = evaluate_whole(&inner);
	calculation->unknown |= inner.unknown;
	return inner.failed ? fail(calculation) : result;
}

static int64_t evaluate_operand(struct calculation *calculation)
{
	struct parser *input = &calculation->input;
	size_t length = name_length((struct span){ input->at, (size_t)(input->end - input->at) });
	uint64_t number;
	char *end;

	if (length) {
		input->at += length;
		return evaluate_variable(calculation, (struct span){ input->at - length, length });
	}
	if (!is_digit(peek(input, 0)))
		return fail(calculation);
	number = strtoull(input->at, &end, 0);
	input->at = end;
	calculation->unknown |= number > INT64_MAX;
	return (int64_t)number;
}

static int64_t evaluate_unary(struct calculation *calculation)
{
	int64_t value;

	shell_descend(calculation->shell);
	if (take_token(calculation, "(")) {
		value = evaluate_conditional(calculation);
		if (!take_token(calculation, ")"))
			fail(calculation);
	} else if (take_token(calculation, "-")) {
		value = apply(calculation, '-', 0, evaluate_unary(calculation));
	} else if (take_token(calculation, "+")) {
		value = evaluate_unary(calculation);
	} else if (take_token(calculation, "!")) {
		value = !evaluate_unary(calculation);
	} else if (take_token(calculation, "~")) {
		value = ~evaluate_unary(calculation);
	} else {
		value = evaluate_operand(calculation);
	}
	shell_ascend(calculation->shell);
	return value;
}

static const struct binary *take_binary(struct calculation *calculation, int lowest)
{
	const char *start = calculation->input.at;

	for (size_t i = 0; i < COUNT_OF(binaries); i++) {
		if (!take_token(calculation, binaries[i].token))
			continue;
		if (binaries[i].rank >= lowest)
			return &binaries[i];
		break;
	}
	calculation->input.at = start;
	return NULL;
}

static int64_t evaluate_binary(struct calculation *calculation, int lowest)
{
	int64_t value = evaluate_unary(calculation);
	const struct binary *binary;

	while ((binary = take_binary(calculation, lowest))) {
		int64_t right;

		shell_descend(calculation->shell);
		right = evaluate_binary(calculation, binary->rank + (binary->code != 'p'));
		shell_ascend(calculation->shell);
		value = apply(calculation, binary->code, value, right);
	}
	return value;
}

static int64_t evaluate_conditional(struct calculation *calculation)
{
	int64_t condition = evaluate_binary(calculation, 0), yes, no;

	if (!take_token(calculation, "?"))
		return condition;
	shell_descend(calculation->shell);
	yes = evaluate_conditional(calculation);
	no = take_token(calculation, ":") ? evaluate_conditional(calculation) : fail(calculation);
	shell_ascend(calculation->shell);
	return condition ? yes : no;
}

static int64_t evaluate_whole(struct calculation *calculation)
{
	int64_t value = 0;

	take_token(calculation, "");
	if (peek(&calculation->input, 0))
		value = evaluate_conditional(calculation);
	take_token(calculation, "");
	return peek(&calculation->input, 0) ? fail(calculation) : value;
}

/* True if an operator that assigns, or a subscript, stands beside the name from START to END. */
static bool may_be_assigned(const char *text, const char *start, const char *end)
{
	while (start > text && is_blank(start[-1]))
		start--;
	end += strspn(end, " \t\n");
	if (start - text >= 2 && start[-1] == start[-2] && strchr("+-", start[-1]))
		return true;
	if (after_prefix(end, "++") || after_prefix(end, "--") || *end == '[' ||
	    after_prefix(end, "<<=") || after_prefix(end, ">>="))
		return true;
	return *end == '=' ? end[1] != '=' : *end && strchr("+-*/%&|^", *end) && end[1] == '=';
}

static void blur_names(struct shell *shell, const char *text)
{
	const bool has_holes = !shell_known(text);

	for (struct span rest = span_of(text); rest.length;) {
		size_t length = name_length(rest);

		if (length && (has_holes || may_be_assigned(text, rest.at, rest.at + length)))
			variable_set(shell, (struct span){ rest.at, length }, UNKNOWN_VALUE);
		length += !length;
		rest = (struct span){ rest.at + length, rest.length - length };
	}
}

static bool evaluate_pure(struct shell *shell, const char *expression, int64_t *value)
{
	struct calculation calculation = { shell, { shell, expression, strchr(expression, '\0') } };

	if (!shell_known(expression))
		return false;
	*value = evaluate_whole(&calculation);
	if (calculation.failed)
		shell->flow.skipped = shell->flow.failed = true;
	return !calculation.failed && !calculation.unknown;
}

bool arithmetic_evaluate(struct shell *shell, const char *expression, int64_t *value)
{
	const char *start = expression + strspn(expression, " \t\n");
	struct span name = { start, name_length(span_of(start)) };
	const char *sign = start + name.length + strspn(start + name.length, " \t\n");
	char digits[24] = UNKNOWN_VALUE;

	if (!assigns(expression))
		return evaluate_pure(shell, expression, value);
	/* Only NAME = EXPRESSION is followed. What any other form assigns is unknown. */
	if (!name.length || sign[0] != '=' || sign[1] == '=' || assigns(sign + 1)) {
		blur_names(shell, expression);
		return false;
	}
	if (evaluate_pure(shell, sign + 1, value))
		snprintf(digits, sizeof(digits), "%" PRId64, *value);
	variable_set(shell, name, digits);
	return shell_known(digits);
}
