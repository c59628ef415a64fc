/* SPDX-License-Identifier: Apache-2.0 */
/* The check in srun, sbatch and salloc, before the controller hears of the job. */
#include "plugin/plugin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "node/job_record.h"
#include "plugin/client.h"
#include "plugin/cmdline.h"
#include "plugin/hetjob.h"
#include "plugin/rehearse.h"
#include "plugin/srun_exit.h"
#include "report/log.h"
#include "report/print.h"
#include "report/rehearsal.h"
#include "slurm/job_env.h"
#include "slurm/partition.h"
#include "slurm/sbatch.h"
#include "slurm/steps.h"
#include "subjects/launch/launch.h"
#include "submit/gather.h"

/* Slurm calls the plugin once for each component of a heterogeneous job. */
static unsigned components;	 /* seen so far */
static struct options previous;	 /* those of the last one */
static struct options changed;	 /* what the present one sets otherwise */
static struct options enclosing; /* those of the job that an srun is in */

static bool is_srun(void)
{
	return spank_context() == S_CTX_LOCAL;
}

static bool is_sbatch(void)
{
	return streq(program_invocation_short_name, "sbatch");
}

static void apply_here(struct env_changes *changes)
{
	for (size_t i = 0; i < changes->count; i++) {
		if (changes->items[i].value)
			setenv(changes->items[i].name, changes->items[i].value, 1);
		else
			unsetenv(changes->items[i].name);
	}
	env_changes_free(changes);
}

static void forget_enclosing_job(void)
{
	struct env_changes changes = { 0 };

	job_env_clear(environ, &changes);
	apply_here(&changes);
}

/* Makes OPTIONS the only ones in this process's environment. */
static void export_options(const struct options *options)
{
	struct options present = { 0 };

	job_env_read_options(environ, &present);
	for (size_t i = 0; i < present.count; i++)
		unsetenv(job_env_option_name(present.items[i].name).text);
	for (size_t i = 0; i < options->count; i++)
		setenv(job_env_option_name(options->items[i].name).text, options->items[i].value,
		       1);
	options_free(&present);
}

static bool takes_value(const char *name)
{
	const struct option_row *row;

	for (size_t i = 0; after_prefix(name, "train-") && (row = option_at(i)); i++)
		if (streq(name, row->name))
			return option_has_arg(row) == 1;
	return false;
}

/* True if OPTION is one of trainrig's, and has taken a script for its VALUE. */
static bool swallows_script(const char *option, const char *value)
{
	struct text content = { 0 };
	bool is_script;

	if (!after_prefix(option, "--") || !takes_value(option + 2))
		return false;
	is_script = file_read(value, 1 << 22, &content, NULL) == 0 &&
		    after_prefix(text_string(&content), "#!");
	text_free(&content);
	return is_script;
}

/* With no script on its command line, sbatch waits for one on stdin before it reads any option. */
static int look_ahead(void)
{
	static const char *const no_script[] = { "--wr",   "--he", "--us", "--vers",
						 "--auto", "-h",   "-V" };
	struct cmdline line = cmdline_read();
	const int script = sbatch_script_index(line.words, line.count, takes_value);
	bool reads_stdin = line.count && script == line.count;
	int result = 0;

	for (int at = 1; at < script; at++)
		for (size_t i = 0; i < COUNT_OF(no_script); i++)
			reads_stdin &= !after_prefix(line.words[at], no_script[i]);
	if (reads_stdin && script > 2 &&
	    swallows_script(line.words[script - 2], line.words[script - 1])) {
		fprintf(stderr,
			"trainrig: refused: %s needs a value, and took the script %s for it "
			"[option.value]\n",
			line.words[script - 2], QUOTE(line.words[script - 1]));
		result = -1;
	} else if (reads_stdin) {
		hetjob_watch_stdin();
	}
	cmdline_free(&line);
	return result;
}

int submit_begin(void)
{
	struct env_changes changes = { 0 };

	/*
	 * The node exports these afresh. Left here, they would hide the user's value in
	 * --export=ALL,NAME=VALUE, and pass for the user's in --export=NAME.
	 */
	subjects_unexport(environ, &changes);
	apply_here(&changes);

	if (is_srun()) {
		/* Slurm would report inherited options just like typed ones. */
		job_env_read_options(environ, &enclosing);
		export_options(&(struct options){ 0 });
	} else {
		forget_enclosing_job();
	}
	return is_sbatch() ? look_ahead() : 0;
}

/* sbatch repeats the first component's options after a later one's #SBATCH lines, and hides those.
 */
void submit_note_option(const char *name, const char *value)
{
	if (components && is_sbatch() && !streq(value, options_get(&previous, name)))
		options_set(&changed, name, value);
}

/* The job that this srun starts a step in, or 0 if it makes a job of its own. */
static uint32_t enclosing_job_id(void)
{
	char *option = client_option("jobid");
	const char *given = option ? option : getenv("SLURM_JOB_ID");
	uint32_t id;

	if (!given)
		given = getenv("SLURM_JOBID");
	id = given ? (uint32_t)strtoul(given, NULL, 10) : 0;
	free(option);
	return id;
}

static void join_job(struct facts *job)
{
	job->job_id = enclosing_job_id();
	if (job->job_id && steps_env_is_of(environ, job->job_id)) {
		steps_inherit(environ, job);
		return;
	}
	forget_enclosing_job();
	job->is_step = job->job_id != 0;
	job->request.unknown |= job->is_step;
}

/* From an srun's second component on, Slurm reports the inherited options as typed after all. */
static void take_typed(const struct options *typed, struct facts *job)
{
	static struct options first; /* as typed on the first component */

	if (components == 1)
		options_take(&first, typed);
	for (const struct option_value *item = typed->items; item < typed->items + typed->count;
	     item++)
		if (options_get(&first, item->name) ||
		    !streq(item->value, options_get(&enclosing, item->name)))
			options_set(&job->options, item->name, item->value);
	options_take(&job->options, &changed);
	options_free(&changed);
}

static void describe_job(const struct plugin_args *args, const struct policy *policy,
			 const struct options *typed, struct facts *job)
{
	components++;
	take_typed(typed, job);
	client_read_request(&job->request);
	/* Set before a step inherits, since one that takes its job's request has no components. */
	job->request.heterogeneous =
		components > 1 || (job->options.count && is_srun() && hetjob_on_command_line());
	job->env = environ;
	if (!policy_is_off(policy))
		gather_configs(args->helper, job);
	if (is_srun() && components == 1)
		export_options(&enclosing);
	if (is_srun())
		join_job(job);
	if (components > 1 && !options_equal(&job->options, &previous))
		job->winning_component = is_sbatch() ? "first" : "last";
	options_free(&previous);
	options_take(&previous, &job->options);
	job->env = environ;
}

static void read_script(const struct plugin_args *args, const struct policy *policy,
			struct facts *job)
{
	struct request own = { .heterogeneous = job->request.heterogeneous };
	struct settings settings;
	struct cmdline line;

	evaluate_context(job, policy, &settings);
	if ((!settings.read_scripts && script_check_of(job) == CHECK_OFF) ||
	    settings.mode == MODE_OFF || components > 1 || !(is_srun() || is_sbatch()))
		return;
	/* A step may be judged by its job's request, but its command is started by its own. */
	client_read_request(&own);
	if (job->is_step) {
		own.unknown |= own.value[RESOURCE_NODELIST] || own.value[RESOURCE_NODEFILE];
		request_set(&own, RESOURCE_EXCLUSIVE, NULL, NULL);
	}
	line = cmdline_read();
	if (cmdline_has_container(&line))
		request_set(&own, RESOURCE_CONTAINER, "", NULL);
	if (line.count && !cmdline_has_components(&line))
		gather_script(args->helper, policy,
			      &(struct script_source){ &own, line.words + cmdline_operands(&line),
						       is_srun(), true },
			      job);
	cmdline_free(&line);
	request_free(&own);
}

/* sbatch and salloc pass variables on through Slurm; srun's own environment becomes the step's. */
static void pass_on(spank_t spank, const struct facts *job, struct env_changes *changes)
{
	job_env_write(job, changes);
	if (is_srun()) {
		export_options(&job->options);
		apply_here(changes);
	}
	for (size_t i = 0; i < changes->count; i++)
		if (changes->items[i].value)
			spank_job_control_setenv(
				spank, after_prefix(changes->items[i].name, JOB_ENV_PREFIX),
				changes->items[i].value, 1);
}

/* True if something is refused, or would be but for the mode or a doubt. */
static bool has_refusal(const struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->findings.count; i++) {
		const struct finding *finding = &verdict->findings.items[i];

		if (!(finding->rule->flags & RULE_IS_SYNTAX) &&
		    (finding->would_refuse || (finding->remark && !finding->overridden)))
			return true;
	}
	return false;
}

static void look_for_components(struct facts *job)
{
	enum components found = hetjob_on_command_line() ? COMPONENTS_SEVERAL : COMPONENTS_ONE;

	if (found == COMPONENTS_ONE && is_sbatch() && !job->request.value[RESOURCE_WRAP])
		found = hetjob_in_script();
	job->request.heterogeneous = found != COMPONENTS_ONE;
	job->unseen_header = found == COMPONENTS_UNKNOWN;
}

/* sinfo knows only this cluster's partitions. */
static void ask_about_partition(struct facts *job)
{
	char *clusters = client_option("clusters");

	if (clusters)
		partition_read(span_of(NULL), &job->request);
	else if (!partition_ask(environ, &job->request))
		job->caveat = "the controller did not say in time whether the job gets whole nodes";
	free(clusters);
}

/* In a batch script, srun can read the record that the prolog left on this node. */
static void look_for_policy_edit(const struct policy *policy, struct facts *job)
{
	struct job_record record;
	struct settings settings;

	policy_settings(policy, NULL, &settings);
	if (job_record_read(settings.state_dir, getenv("SLURMD_NODENAME"), job->job_id, &record,
			    NULL) == 0)
		job->caveat = job_record_caveat(&record, policy->hash);
	job_record_free(&record);
}

/* Some facts cost a file or a call to the controller, so they wait until a refusal hangs on them.
 */
static void judge(struct facts *job, const struct policy *policy, struct verdict *verdict)
{
	evaluate(job, policy, verdict);
	if (has_refusal(verdict)) {
		if (!is_srun() && !job->request.heterogeneous)
			look_for_components(job);
		if (job->is_step)
			look_for_policy_edit(policy, job);
		else if (!job->request.unknown && facts_declare_layout(job))
			ask_about_partition(job);
		verdict_free(verdict);
		evaluate(job, policy, verdict);
	}
	/* A node can see whether a job really is heterogeneous, but not whether a step is. */
	job->request.heterogeneous &= is_srun();
	/* No node judges salloc's job before its first step, by when the mode may be stricter. */
	job->request.started |= !is_srun() && !is_sbatch() && verdict->mode != MODE_ENFORCE;
}

/* Tools such as submitit hide what sbatch prints. */
static void repeat_in_log(const struct text *message, struct env_changes *changes)
{
	char lines[VALUE_MAX];

	snprintf(lines, sizeof(lines), "%s", text_string(message));
	for (char *c = lines; (c = strchr(c, '\n'));)
		*c = '\t';
	env_set(changes, JOB_ENV_WARNINGS, "%s", lines);
}

int submit_judge(spank_t spank, const struct plugin_args *args, const struct options *typed)
{
	char *workdir = get_current_dir_name();
	struct facts job = { STAGE_SUBMIT, .workdir = workdir };
	struct env_changes changes = { 0 };
	struct text message = { 0 };
	struct verdict verdict;
	struct policy policy;
	bool has_news, refused;

	policy_open(&policy_schema, args->policy, POLICY_TRUSTED, &policy);
	job.user = policy_identify(&policy, getuid());
	describe_job(args, &policy, typed, &job);
	read_script(args, &policy, &job);
	if (is_sbatch() && components == 1)
		rehearse_if_asked(args, &policy, &job);
	judge(&job, &policy, &verdict);

	has_news = print_unseen(&verdict, &(struct audience){ environ, &changes }, &message);
	if (message.length && is_sbatch())
		repeat_in_log(&message, &changes);
	print_rehearsal(&job.rehearsal, &verdict, &message);
	fputs(text_string(&message), stderr);
	/* A step that only inherits is the same decision as its job's. */
	if (decision_is_due(&job, &verdict) && (typed->count || has_news))
		decision_log(&(struct decision){ &job, &policy, &verdict, time(NULL) });
	refused = verdict_refuses(&verdict);
	if (!refused && is_srun())
		srun_expect_failures(&job, &policy);
	if (!refused)
		pass_on(spank, &job, &changes);

	env_changes_free(&changes);
	text_free(&message);
	verdict_free(&verdict);
	facts_free(&job);
	policy_close(&policy);
	free(workdir);
	return refused ? -1 : 0;
}
