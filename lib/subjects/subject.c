/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/subject.h"

int option_validate(const struct option_row *row, const char *value, struct error *error)
{
	if (strlen(value) > VALUE_MAX)
		return error_set(error, "the value is longer than %d bytes", VALUE_MAX);
	for (const char *c = value; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			return error_set(error, "the value holds a control character");
	return row->validate ? row->validate(value, error) : 0;
}

const char *option_value(const struct context *context, const struct option_row *row)
{
	const char *value = options_get(&context->facts->options, row->name);

	return value && option_validate(row, value, NULL) == 0 ? value : NULL;
}

const char *size_caveat(const struct context *context)
{
	const struct facts *facts = context->facts;

	if (!facts->request.heterogeneous || options_get(&facts->options, "train-world"))
		return NULL;
	if (facts->unseen_header)
		return "the script came through a pipe, and may have more components";
	return "one component of a heterogeneous job; --train-world gives the whole";
}

struct basis script_basis(const struct context *context, struct place place)
{
	return (struct basis){ EVIDENCE_SCRIPT, place, size_caveat(context) };
}

struct basis command_basis(const struct context *context, const struct command *command)
{
	struct basis basis = script_basis(context, command->place);

	if (command->is_guess)
		basis.caveat = "a guess, which takes unset variables for empty";
	else if (command->has_unknown_option)
		basis.caveat = "the command has an option that trainrig doesn't know";
	else if (command->is_wrapped)
		basis.caveat = "a program that trainrig doesn't know starts the launcher";
	return basis;
}
