/* SPDX-License-Identifier: Apache-2.0 */
/* In each task's own process, as the user, just before it execs. */
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "node/net_probe.h"
#include "node/task_code.h"
#include "plugin/hook_copy.h"
#include "plugin/plugin.h"
#include "plugin/stepd.h"
#include "report/print.h"
#include "slurm/job_env.h"
#include "subjects/hook/hook.h"
#include "subjects/net/net.h"

static void apply(spank_t spank, const struct env_changes *changes)
{
	for (size_t i = 0; i < changes->count; i++) {
		if (changes->items[i].value)
			spank_setenv(spank, changes->items[i].name, changes->items[i].value, 1);
		else
			spank_unsetenv(spank, changes->items[i].name);
	}
}

static bool is_another_directory(const char *path, const struct directory_probe *outside)
{
	struct stat inside;

	return outside->inode && (stat(path, &inside) < 0 || inside.st_dev != outside->device ||
				  inside.st_ino != outside->inode);
}

/* By now another plugin, such as pyxis, may have put the task into a container. */
static void look_for_hook(struct stepd *step)
{
	struct hook_facts *hook = &step->job.hook;
	const char *const temporary[] = { "/tmp", nonempty(env_get(step->job.env, "TMPDIR")),
					  NULL };

	hook->is_hidden = access(HOOK_INSTALLED "/sitecustomize.py", R_OK) < 0;
	if (!step->hook.dir)
		return;
	hook->dir_error = nonempty(step->hook_dir.error.text);
	hook->dir_is_inside = is_another_directory(step->hook.dir, &step->hook_dir);
	if (hook->is_hidden)
		hook_copy(temporary, hook, &step->job.script.arena);
}

static void read_shell_code(spank_t spank, struct stepd *step)
{
	struct text code = { 0 };
	char **argv = NULL;
	int argc;

	spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
	task_code_read(argv, step->job.env, &code);
	step->job.task.shell_code = arena_copy(&step->job.script.arena, span_of(code.data));
	text_free(&code);
}

/* One task speaks for its node. */
static bool is_network_wanted(const struct stepd *step)
{
	struct settings settings;
	struct context context;

	if (env_count(step->job.env, "SLURM_LOCALID") != 0)
		return false;
	context = evaluate_context(&step->job, &step->policy, &settings);
	return net_is_wanted(&context);
}

/* A heterogeneous job's list has only one component's nodes, so there OUT stays empty. */
static void list_job_nodes(char *const *env, struct text *out)
{
	const char *list =
		env_get(env, "SLURM_HET_SIZE") ? NULL : env_get(env, "SLURM_JOB_NODELIST");
	/* The type changed in Slurm 23.11. */
	__auto_type hosts = list ? slurm_hostlist_create(list) : NULL;

	if (!hosts)
		return;
	for (char *node; (node = slurm_hostlist_shift(hosts)); free(node)) {
		text_separate(out, ",");
		text_add(out, node);
	}
	slurm_hostlist_destroy(hosts);
}

/* The master may be one that trainrig itself EXPORTS. False if there was nothing to look at. */
static bool look_at_network(struct stepd *step, const struct env_changes *exports)
{
	struct net_facts *net = arena_take(&step->job.script.arena, sizeof(*net));
	struct text nodes = { 0 };

	if (!net || !net_query_of(&step->job, exports, step->is_script, &net->query))
		return false;
	if (net->query.endpoint.is_c10d && net->query.is_first_node)
		list_job_nodes(step->job.env, &nodes);
	net_probe(net, step->job.env, nodes.failed ? NULL : nodes.data);
	text_free(&nodes);
	step->job.net = net;
	return true;
}

/* A container's image may have brought variables that the step did not see. */
static void tell(const struct stepd *step, const struct verdict *verdict)
{
	char *const *env = step->job.env;
	struct span rest = span_of(step->is_script ? env_get(env, JOB_ENV_WARNINGS) : NULL), line;
	struct text message = { 0 };

	while (span_next(&rest, '\t', &line) && line.length)
		text_printf(&message, "%.*s\n", SPAN_ARGS(line));
	print_unseen(verdict,
		     &(struct audience){ env, .node_only = env_count(env, "SLURM_PROCID") != 0 },
		     &message);
	if (env_count(env, "SLURM_LOCALID") == 0)
		fputs(text_string(&message), stderr);
	text_free(&message);
}

/* execve() fails on a longer variable, as a user's own PYTHONPATH may become with the hook. */
static bool can_apply(const struct env_changes *changes)
{
	const size_t variable_max = 131072 - 64;

	for (size_t i = 0; i < changes->count; i++)
		if (changes->items[i].value && strlen(changes->items[i].value) > variable_max)
			return false;
	return !changes->failed;
}

void task_begin(spank_t spank)
{
	struct stepd *step = &this_step;
	struct verdict verdict;
	bool checks_network;
	char **env;

	apply(spank, &step->passed_on);
	env = step_env(spank);
	if (!step->judged)
		return;
	/* The reason has been given. Returning -1 would add two lines of Slurm's for every task. */
	if (step->refused)
		_exit(EX_CONFIG);
	step->job.stage = STAGE_TASK;
	step->job.env = env;
	step->job.workdir = env_get(env, "SLURM_SUBMIT_DIR");
	step->job.task.first_node = step->first_node;
	step->job.task.count = step->is_script ? 1 : env_count(env, "SLURM_STEP_NUM_TASKS");
	/* A job that gets no variable, or only figures, and whose script is not read, pays for
	 * neither. */
	checks_network = is_network_wanted(step);
	if (step->exports_foreign_names || checks_network)
		read_shell_code(spank, step);
	if (step->exports_foreign_names)
		look_for_hook(step);
	evaluate(&step->job, &step->policy, &verdict);
	if (checks_network && look_at_network(step, &verdict.env)) {
		verdict_free(&verdict);
		evaluate(&step->job, &step->policy, &verdict);
	}
	tell(step, &verdict);
	spank_unsetenv(spank, JOB_ENV_WARNINGS);
	if (can_apply(&verdict.env))
		apply(spank, &verdict.env);
	else
		fputs("trainrig: warning: this task gets none of its variables, since one is too "
		      "long or memory ran out\n",
		      stderr);
	verdict_free(&verdict);
}
