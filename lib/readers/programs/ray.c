/* SPDX-License-Identifier: Apache-2.0 */
/*
 * ray start adds a node to a pool of GPUs, and ray job submit runs a command once, on the pool's
 * head. From ray/scripts/scripts.py and ray/dashboard/modules/job/cli.py, in Ray 2.
 */
#include "readers/programs/program.h"

static const struct grammar grammar = { 0 };

static void note_start(const struct command_context *context, struct words args)
{
	struct program_settings settings = settings_parse(context, &grammar, args);
	struct script_state *state = context->state;

	if (setting_argument(&settings, "head").key.at)
		state->pool = POOL_OF_THIS_JOB;
	else if (state->pool == POOL_NONE && setting_argument(&settings, "address").key.at)
		state->pool = POOL_OF_OTHERS;
	settings_free(&settings);
}

static struct words submitted_command(const struct command_context *context, struct words args)
{
	struct script_state *state = context->state;

	while (args.count && !streq(args.at[0], "--"))
		args = words_after(args, 1);
	if (state->pool != POOL_OF_THIS_JOB)
		state->step = (struct step){ STEP_UNKNOWN };
	/* The command gets the head's environment, and a working directory of its own. */
	state->contained = true;
	walk_forget_variables(context);
	return words_after(args, 1);
}

static struct words unwrap(const struct command_context *context, struct words args)
{
	if (args.count > 1 && streq(args.at[0], "job") && streq(args.at[1], "submit"))
		return submitted_command(context, args);
	if (args.count && streq(args.at[0], "start"))
		note_start(context, args);
	return words_after(args, args.count);
}

const struct program ray_program = { "ray", ROLE_WRAPPER, { NAMES("ray") }, .unwrap = unwrap };
