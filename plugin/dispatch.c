/* SPDX-License-Identifier: Apache-2.0 */
/* SPANK's entry points. Each hands over to the file for its context. */
#include "plugin/plugin.h"

#include <stdio.h>
#include <unistd.h>

#include "engine/subjects.h"
#include "node/prolog.h"
#include "report/log.h"

SPANK_PLUGIN(trainrig, 1)

/* Slurm's headers declare these in some releases only. */
spank_f slurm_spank_init, slurm_spank_init_post_opt, slurm_spank_job_prolog, slurm_spank_user_init,
	slurm_spank_task_post_fork, slurm_spank_task_init, slurm_spank_task_exit,
	slurm_spank_local_user_init, slurm_spank_exit, slurm_spank_job_epilog;

static struct options typed;

static struct plugin_args read_args(int argc, char **argv)
{
	struct plugin_args args = { .helper = BINDIR "/trainrig" };

	for (int i = 0; i < argc; i++) {
		if (after_prefix(argv[i], "policy="))
			args.policy = after_prefix(argv[i], "policy=");
		else if (after_prefix(argv[i], "helper=/"))
			args.helper = after_prefix(argv[i], "helper=");
		else /* Perhaps a misspelt policy=. No such file exists, so trainrig only warns. */
			return (struct plugin_args){ argv[i], args.helper };
	}
	return args;
}

static bool in_client(void)
{
	return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
}

static int take_option(int index, const char *value, int remote)
{
	const struct option_row *row = option_at((size_t)index);

	if (!value || !row->argument)
		value = "";
	options_set(&typed, row->name, value);
	if (!remote)
		submit_note_option(row->name, value);
	return 0;
}

static void register_options(spank_t spank)
{
	const struct option_row *row;

	for (int id = 0; (row = option_at((size_t)id)); id++) {
		struct text usage = { 0 };
		char argument[32];
		struct spank_option option = { .name = (char *)row->name,
					       .arginfo = (char *)row->argument,
					       .has_arg = option_has_arg(row),
					       .val = id,
					       .cb = take_option };

		/* Slurm's help puts an equals sign in front of any argument. */
		if (option.has_arg == 2) {
			snprintf(argument, sizeof(argument), "%.*s",
				 (int)(strlen(row->argument) - strlen("[=]")),
				 row->argument + strlen("[="));
			option.arginfo = argument;
		}
		text_add(&usage, "[trainrig] ");
		text_add(&usage, row->help);
		option.usage = (char *)text_string(&usage);
		spank_option_register(spank, &option); /* which copies it */
		text_free(&usage);
	}
}

static void log_line(bool is_error, const char *line)
{
	if (is_error)
		slurm_error("%s", line);
	else
		slurm_info("%s", line);
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	(void)argc, (void)argv;
	if (in_client() && submit_begin() < 0)
		return -1;
	if (in_client() || spank_context() == S_CTX_REMOTE)
		register_options(spank);
	return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
	struct plugin_args args = read_args(argc, argv);

	if (in_client())
		return submit_judge(spank, &args, &typed);
	if (spank_context() == S_CTX_REMOTE)
		step_begin(spank, &args, &typed);
	return 0;
}

int slurm_spank_local_user_init(spank_t spank, int argc, char **argv)
{
	(void)argc, (void)argv;
	srun_note_step(spank);
	return 0;
}

int slurm_spank_job_prolog(spank_t spank, int argc, char **argv)
{
	struct plugin_args args = read_args(argc, argv);

	(void)spank;
	return prolog_run(&(struct prolog_call){ args.policy, args.helper, environ, log_line,
						 decision_log_now });
}

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
	struct plugin_args args = read_args(argc, argv);

	step_judge(spank, &args);
	return 0;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
	(void)spank, (void)argc, (void)argv;
	step_resume_as_root();
	return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	(void)argc, (void)argv;
	task_begin(spank);
	watch_start(spank);
	return 0;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
	struct plugin_args args = read_args(argc, argv);

	task_end(spank, &args);
	return 0;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
	struct plugin_args args = read_args(argc, argv);

	if (spank_context() == S_CTX_REMOTE)
		step_end(spank, &args);
	else if (spank_context() == S_CTX_LOCAL)
		srun_end(&args);
	options_free(&typed);
	return 0;
}

int slurm_spank_job_epilog(spank_t spank, int argc, char **argv)
{
	struct plugin_args args = read_args(argc, argv);

	(void)spank;
	epilog_run(&(struct prolog_call){ args.policy, args.helper, environ, log_line,
					  decision_log_now });
	return 0;
}
