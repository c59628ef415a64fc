/* SPDX-License-Identifier: Apache-2.0 */
/* mpirun starts -np ranks, on whichever nodes Slurm gave the job. From mpirun(1) of Open MPI 5. */
#include "readers/programs/program.h"
#include "readers/script/commands.h"

static const struct grammar grammar = { 0 };

static void note_ranks(const struct program_settings *own, struct words command)
{
	struct script_state *state = own->context->state;
	struct launch *launch = arena_take(&state->arena, sizeof(*launch));

	state->outer_launch = launch;
	if (!launch)
		return;
	*launch = (struct launch){ "mpirun", LAUNCHER_SPREADS,
				   .has_unseen_options = settings_may_hide(own, NULL) };
	launch->given[LAUNCH_TOTAL] = setting_of_any(own, NAMES("np", "n"));
	/* After a colon comes another program, whose ranks join the same world. */
	for (size_t i = 0; i < command.count; i++)
		launch->has_unseen_options |= streq(command.at[i], ":");
	if (!launch->has_unseen_options)
		launch->world = launch->given[LAUNCH_TOTAL].number;
}

/* Only what -x NAME or -x NAME=VALUE passes on is sure to reach the other nodes. */
static void pass_on_variables(const struct program_settings *own)
{
	const struct command_context *context = own->context;
	struct arena *arena = &context->state->arena;
	const char **passed = arena_take(arena, (own->count + 1) * sizeof(*passed));
	size_t count = 0;

	for (size_t i = 0; passed && i < own->count; i++) {
		const char *item = own->arguments[i].value;

		if (!span_is(own->arguments[i].key, "-x") || !item)
			continue;
		if (strchr(item, '='))
			passed[count++] = item;
		else if (walk_getenv(context, item))
			passed[count++] =
				arena_printf(arena, "%s=%s", item, walk_getenv(context, item));
	}
	walk_forget_variables(context);
	for (size_t i = 0; i < count; i++)
		shell_putenv(context->shell, passed[i]);
}

static struct words unwrap(const struct command_context *context, struct words args)
{
	const struct words command = command_among(args);
	struct program_settings own = settings_parse(
		context, &grammar, (struct words){ args.at, args.count - command.count });
	struct script_state *state = context->state;

	if (state->step.kind == STEP_BATCH)
		note_ranks(&own, command);
	state->step = (struct step){ STEP_UNKNOWN };
	state->contained = true;
	pass_on_variables(&own);
	settings_free(&own);
	return command;
}

const struct program mpirun_program = {
	"mpirun",
	ROLE_WRAPPER,
	{ NAMES("mpirun", "mpiexec") },
	.unwrap = unwrap,
};
