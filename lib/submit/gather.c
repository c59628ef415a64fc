/* SPDX-License-Identifier: Apache-2.0 */
#include "submit/gather.h"

#include "base/child.h"
#include "base/keyval.h"
#include "subjects/job/job.h"

#define CONFIG_DEADLINE_MS 5000
#define SCRIPT_DEADLINE_MS 2000
#define ANSWER_MAX ((size_t)64 << 20)

/* A few megabytes of JSON can take a gigabyte to hold, on a login node that many users share. */
#ifndef READER_MEMORY_MAX
#define READER_MEMORY_MAX ((size_t)256 << 20)
#endif

const struct field script_job_fields[] = {
	{ FIELD(struct script_job, complete, FLAG) },
	{ FIELD(struct script_job, is_command, FLAG) },
	{ FIELD(struct script_job, is_step, FLAG) },
	{ FIELD(struct script_job, has_world, FLAG) },
	{ FIELD(struct script_job, request.heterogeneous, FLAG) },
	{ FIELD(struct script_job, request.unknown, FLAG) },
	{ FIELD(struct script_job, site_per_node, NUMBER) },
	{ 0 },
};

/* Returns false if the child gave no answer. */
static bool ask(struct child *child, struct script_facts *reading)
{
	child->output_max = ANSWER_MAX;
	child->memory_max = READER_MEMORY_MAX;
	child_run(child, 1);
	if (child_succeeded(child))
		script_facts_parse(span_of(text_string(&child->output)), reading);
	text_free(&child->output);
	return child_succeeded(child);
}

void gather_configs(const char *helper, struct facts *facts)
{
	const char *directory = facts->request.value[RESOURCE_CHDIR];
	struct span rest = span_of(job_config_files(facts)), name;
	struct arena *arena = &facts->script.arena;

	while (span_next(&rest, ',', &name)) {
		const char *path = arena_copy(arena, name);
		struct child child = { .envp = (const char *const *)facts->env,
				       .timeout_ms = CONFIG_DEADLINE_MS };
		struct script_issue missing = { ISSUE_CONFIG_MISSING };

		if (directory && *path != '/')
			path = arena_printf(arena, "%s/%s", directory, path);
		child.argv = (const char *const[]){ helper, CONFIG_COMMAND, path, NULL };
		if (ask(&child, &facts->script))
			continue;
		missing.text = arena_printf(arena, "%s was not read: %s %s", path, helper,
					    child_describe(&child).text);
		script_facts_add_issue(&facts->script, &missing);
		return; /* the rest would probably stall too, and sbatch must not hang */
	}
}

static const char *describe_job(const struct facts *facts, const struct policy *policy,
				const struct script_source *source, struct arena *arena)
{
	struct script_job job = { .request = *source->request,
				  .complete = source->complete,
				  .is_command = source->is_command,
				  .is_step = facts->is_step,
				  .has_world = options_get(&facts->options, "train-world") };
	struct text fields = { 0 };
	struct settings settings;
	const char *copy;

	evaluate_context(facts, policy, &settings);
	job.site_per_node = settings.gpus_per_node;
	keyval_format(script_job_fields, &job, ',', &fields);
	copy = arena_copy(arena, span_of(text_string(&fields)));
	text_free(&fields);
	return copy;
}

const char **gather_write_call(size_t spare, const struct request *request,
			       const struct env_changes *exports, const char *prefix,
			       const char *const *words, struct arena *arena)
{
	const char **argv, **next;
	size_t count = 0;

	while (words[count])
		count++;
	argv = arena_take(arena,
			  (spare + RESOURCE_COUNT + exports->count + count + 2) * sizeof(*argv));
	if (!argv)
		return NULL;
	next = argv + spare;
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (request->value[resource])
			*next++ = arena_printf(arena, "%s=%s", resource_table[resource].name,
					       request->value[resource]);
	for (size_t i = 0; i < exports->count; i++)
		if (exports->items[i].value && after_prefix(exports->items[i].name, prefix))
			*next++ = arena_printf(arena, "%s=%s", exports->items[i].name,
					       exports->items[i].value);
	*next++ = "--";
	memcpy(next, words, count * sizeof(*next));
	return argv;
}

char **gather_read_call(char **argv, struct request *request, struct env_changes *exports)
{
	for (; *argv && !streq(*argv, "--"); argv++) {
		char *value = *argv;
		const char *name = strsep(&value, "=");
		const enum resource resource = resource_find(span_of(name));

		if (resource < RESOURCE_COUNT)
			request_set(request, resource, value, NULL);
		else if (value)
			env_set(exports, name, "%s", value);
	}
	return *argv ? argv + 1 : NULL;
}

/* NULL if memory ran out. */
static const char **script_call(const char *helper, const struct policy *policy,
				const struct script_source *source, const struct facts *facts,
				struct arena *arena)
{
	struct verdict so_far;
	const char **argv;

	evaluate(facts, policy, &so_far);
	argv = gather_write_call(3, source->request, &so_far.env, "TRAINRIG_", source->words,
				 arena);
	verdict_free(&so_far);
	if (argv) {
		argv[0] = helper;
		argv[1] = SCRIPT_COMMAND;
		argv[2] = describe_job(facts, policy, source, arena);
	}
	return argv;
}

void gather_script(const char *helper, const struct policy *policy,
		   const struct script_source *source, struct facts *facts)
{
	struct arena *arena = &facts->script.arena;
	struct child child = { .envp = (const char *const *)facts->env,
			       .timeout_ms = SCRIPT_DEADLINE_MS };
	struct script_issue unread = { ISSUE_UNREAD };

	/* With no words the script came on stdin, and only its srun commands will be seen. */
	if (!source->words[0] && !source->request->value[RESOURCE_WRAP])
		return;
	child.argv = script_call(helper, policy, source, facts, arena);
	if (!child.argv)
		return;
	if (ask(&child, &facts->script)) {
		for (const struct command *each = facts->script.commands; each; each = each->next)
			facts->gpu_features |= each->gpu_features;
		return;
	}
	if (child.end == CHILD_TIMED_OUT)
		unread.kind = ISSUE_LIMIT;
	unread.text = arena_printf(arena, "the job's commands were not judged: %s %s", helper,
				   child_describe(&child).text);
	script_facts_add_issue(&facts->script, &unread);
}
