/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/substitutions.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>

#include "readers/script/files.h"

#define LISTED_MAX 4096

static bool print_unknown_lines(uint64_t count, struct text *out)
{
	for (uint64_t i = 0; i < count && count <= LISTED_MAX; i++)
		text_add(out, UNKNOWN_WORD "\n");
	if (!count || count > LISTED_MAX)
		text_add(out, UNKNOWN_VALUE);
	return true;
}

static bool print_number(uint64_t number, struct text *out)
{
	text_printf(out, "%" PRIu64 "\n", number);
	return true;
}

static bool is_countable(const char *input)
{
	return input && !strpbrk(input, UNKNOWN_ARGS UNKNOWN_VALUE);
}

static bool print_count(const char *input, const char *option, struct text *out)
{
	uint64_t lines = 0, words = 0;

	if (!is_countable(input))
		return print_unknown_lines(1, out);
	for (const char *at = input; *at; at++) {
		lines += *at == '\n';
		words += !strchr(" \t\n", *at) && strchr(" \t\n", at[1]);
	}
	return (streq(option, "-l") || streq(option, "-w")) &&
	       print_number(streq(option, "-l") ? lines : words, out);
}

static bool print_expression(struct words args, struct text *out)
{
	uint64_t value, next;

	if (args.count % 2 == 0 ||
	    parse_number(span_of(args.at[0]), 0, COUNT_MAX, &value, NULL) < 0)
		return false;
	for (size_t i = 1; i < args.count; i += 2) {
		const char *sign = args.at[i];

		/* With one kind of operator, precedence can't matter. */
		if (!streq(sign, args.at[1]) ||
		    parse_number(span_of(args.at[i + 1]), 0, COUNT_MAX, &next, NULL) < 0 ||
		    value > COUNT_MAX)
			return false;
		if (streq(sign, "+"))
			value += next;
		else if (streq(sign, "*"))
			value *= next;
		else if (streq(sign, "-") && value >= next)
			value -= next;
		else if (streq(sign, "/") && next)
			value /= next;
		else
			return false;
	}
	return print_number(value, out);
}

static bool print_path(const struct command_context *context, const char *program, const char *path,
		       struct text *out)
{
	char *copy = (char *)arena_copy(&context->state->arena, span_of(path)), *real;

	if (!shell_known(path) || !*copy || *path == '-') {
		text_add(out, UNKNOWN_VALUE);
		return true;
	}
	if (streq(program, "dirname") || streq(program, "basename")) {
		text_printf(out, "%s\n", (streq(program, "dirname") ? dirname : basename)(copy));
		return true;
	}
	path = files_resolve(context, path);
	real = path ? realpath(path, NULL) : NULL;
	text_printf(out, "%s\n", real ? real : UNKNOWN_VALUE);
	free(real);
	return true;
}

static bool print_echo(struct words args, struct text *out)
{
	for (size_t i = 0; i < args.count; i++) {
		if (args.at[0][0] == '-' || strchr(args.at[i], '\\') || word_is_gap(args.at[i]))
			return false;
		text_printf(out, "%s%s", i ? " " : "", args.at[i]);
	}
	text_add(out, "\n");
	return true;
}

/* Does the command, with single blanks between its words, fit one of PATTERNS? */
static bool fits(struct words words, const char *const *patterns)
{
	struct text line = { 0 };
	bool found;

	for (size_t i = 0; i < words.count; i++)
		text_printf(&line, "%s%s", i ? " " : "",
			    i ? words.at[i] : base_name(words.at[0]).at);
	found = name_among(span_of(text_string(&line)), patterns);
	text_free(&line);
	return found;
}

#define FITS(...) fits(words, (const char *const[]){ __VA_ARGS__, NULL })

/* nvidia-smi lists all of a node's GPUs unless the site confines jobs, so its count is a guess. */
static bool print_gpus(struct script_state *state, struct text *out)
{
	state->could_guess = true;
	return print_unknown_lines(state->guesses ? state->step.gpus_per_node : 0, out);
}

/* The length of a list of numbers such as 0,1,2, which has only what is in END after it. */
static bool print_length(const char *list, const char *end, struct text *out)
{
	uint64_t count = 0;
	size_t digits;

	for (; list && (digits = strspn(list, "0123456789")); list += digits + 1) {
		count++;
		if (list[digits] != ',')
			return streq(list + digits, end) && print_number(count, out);
	}
	return false;
}

/* cut -d X -f 1, of one line. */
static bool print_first_field(struct words words, const char *input, struct text *out)
{
	const char *delimiter = NULL;

	if (words.count > 2 && FITS("* -f1", "* -f 1"))
		delimiter =
			streq(words.at[1], "-d") ? words.at[2] : after_prefix(words.at[1], "-d");
	if (!delimiter || strlen(delimiter) != 1 || words.count > 5 || !shell_known(input) ||
	    strcspn(input, "\n") + 1 != strlen(input))
		return false;
	text_append(out, input, strcspn(input, (char[]){ *delimiter, '\n', '\0' }));
	text_add(out, "\n");
	return true;
}

static bool print_filtered(struct words words, const char *input, struct text *out)
{
	if (FITS("awk -F, {print NF}", "awk -F , {print NF}"))
		return print_length(input, "\n", out);
	if (FITS("cut *"))
		return print_first_field(words, input, out);
	if (words.count == 2 && FITS("wc *"))
		return print_count(input, words.at[1], out);
	if (!input || strchr(input, HOLE_ARGS))
		return false;
	if (FITS("head -n1", "head -n 1", "head -1")) {
		text_append(out, input, is_countable(input) ? strcspn(input, "\n") : 0);
		text_add(out, is_countable(input) ? "\n" : UNKNOWN_VALUE);
		return *input;
	}
	if (!FITS("tr , \\n", "tr ,  "))
		return false;
	for (; *input; input++)
		text_append(out, *input != ',' ? input : words.at[2][0] == ' ' ? " " : "\n", 1);
	return true;
}

bool output_of(const struct command_context *context, struct text *out)
{
	const struct words words = { context->command->words, context->command->count },
			   args = words_after(words, 1);
	struct script_state *state = context->state;

	if (FITS("scontrol show hostname", "scontrol show hostnames",
		 "scontrol show hostname " NODE_LIST, "scontrol show hostnames " NODE_LIST))
		return print_unknown_lines(state->heterogeneous ? 0 : state->job.nodes, out);
	if (FITS("nvidia-smi -L", "nvidia-smi --list-gpus",
		 "nvidia-smi --query-gpu=name --format=csv,noheader"))
		return print_gpus(state, out);
	if (FITS("python*") && FITS("* -c import torch; print(torch.cuda.device_count())",
				    "* -c import torch;print(torch.cuda.device_count())"))
		return walk_visible_gpus(context) && print_number(walk_visible_gpus(context), out);
	if (FITS("hostname*", "date*", "shuf -i*", "whoami", "nproc"))
		return print_unknown_lines(0, out);
	/* These print shell code that sets PATH and variables of their own. */
	if (FITS("conda shell.*", "mamba shell *", "micromamba shell *"))
		return true;
	if (FITS("pwd") && walk_getenv(context, "PWD")) {
		text_printf(out, "%s\n", walk_getenv(context, "PWD"));
		return true;
	}
	if (args.count == 2 && FITS("jq -n [*"))
		return print_length(args.at[1] + 1, "] | length", out);
	if (FITS("expr *"))
		return print_expression(args, out);
	if (FITS("echo *"))
		return print_echo(args, out);
	if ((args.count == 1 && FITS("dirname *", "basename *", "realpath *")) ||
	    (args.count == 2 && FITS("dirname -- *", "readlink -f *")))
		return print_path(context, base_name(words.at[0]).at, args.at[args.count - 1], out);
	return print_filtered(words, context->command->input, out);
}
