/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/hook/hook.h"

#include <inttypes.h>

#include "subjects/hook/python_path.h"

#define DEFAULT_TRACES "trainrig-traces"

/* Slurm's ids for a batch script, salloc's shell and other steps that have no number. */
#define FIRST_SPECIAL_STEP 0xfffffff0U

enum { RULE_FILES, RULE_LEFT_OUT, RULE_DROPPED };

static const struct rule rules[] = {
	[RULE_FILES] = { "profile.hook", LEVEL_WARN, RULE_QUOTES_JOB },
	[RULE_LEFT_OUT] = { "hook.left_out", LEVEL_WARN },
	[RULE_DROPPED] = { "script.dropped", LEVEL_WARN },
	{ 0 },
};

static int validate_directory(const char *value, struct error *error)
{
	return value[0] ? 0 : error_set(error, "expected a directory");
}

static const struct option_row options[] = {
	{ OPTION_HOOK_DIR, "DIR", "where traces go (default ./" DEFAULT_TRACES ")",
	  validate_directory },
	{ 0 },
};

/* Scripts change directory, so the hook needs an absolute path. */
static const char *resolve(const struct facts *facts, const char *path, struct arena *arena)
{
	const char *home = env_get(facts->env, "HOME"), *workdir = nonempty(facts->workdir);

	/* No shell expands the tilde in --train-profile-dir=~/traces. */
	if (path[0] == '~' && (!path[1] || path[1] == '/') && home && home[0] == '/')
		return arena_printf(arena, "%s%s", home, path + 1);
	if (path[0] == '/' || !workdir)
		return arena_copy(arena, span_of(path));
	if (after_prefix(path, "./"))
		path += 2;
	return arena_printf(arena, "%s%s%s", workdir,
			    workdir[strlen(workdir) - 1] == '/' ? "" : "/", path);
}

const char *hook_trace_directory(const struct facts *facts, struct arena *arena)
{
	const char *named = option_value(&(struct context){ facts }, options);

	return resolve(facts, named ? named : DEFAULT_TRACES, arena);
}

/* PyTorch makes no directory for its dumps, so without a named one they go beside the job's log. */
void hook_locate(const struct facts *facts, struct hook_plan *plan, struct arena *arena)
{
	plan->dir_is_named = option_value(&(struct context){ facts }, options) != NULL;
	if (plan->dir_is_named) {
		plan->dir = hook_trace_directory(facts, arena);
		plan->stem = arena_printf(arena, "%s/", plan->dir);
	} else {
		plan->dir = arena_copy(arena, span_of(facts->workdir ? facts->workdir : "."));
		plan->stem = resolve(facts, "trainrig-", arena);
	}
}

const char *hook_step_prefix(const char *stem, uint32_t job_id, uint32_t step_id,
			     struct arena *arena)
{
	if (step_id >= FIRST_SPECIAL_STEP)
		return arena_printf(arena, "%s%" PRIu32 ".batch", stem, job_id);
	return arena_printf(arena, "%s%" PRIu32 ".%" PRIu32, stem, job_id, step_id);
}

static void unexport(char *const *env, struct env_changes *out)
{
	const char *users;

	if (!env_get(env, HOOK_ENV_ADDED))
		return;
	env_unset(out, HOOK_ENV_TRACES);
	env_unset(out, HOOK_ENV_ADDED);
	users = python_path_of_user(env, &out->arena);
	if (users)
		env_set(out, "PYTHONPATH", "%s", users);
	else if (*env_get(env, HOOK_ENV_ADDED))
		env_unset(out, "PYTHONPATH");
}

static const char *what_is_lost(const struct hook_plan *plan)
{
	return plan->profiles ? "no trace and no line for an error" : "no line for an error";
}

/* Returns what it put on PYTHONPATH, which is nothing if the task's script would notice. */
static const char *add_to_path(const struct facts *facts, struct verdict *out)
{
	struct arena *arena = &out->env.arena;
	const char *users = python_path_of_user(facts->env, arena);
	const char *added = facts->hook.copy ? facts->hook.copy : HOOK_INSTALLED;
	const enum path_use use = python_path_use(facts->task.shell_code);

	if (use == PATH_AS_FOLDER || (use == PATH_TESTED && !users)) {
		findings_add_at(
			&out->findings, &rules[RULE_LEFT_OUT],
			out->hook.is_asked ? LEVEL_WARN : LEVEL_NOTE,
			"the script depends on the value of PYTHONPATH, so trainrig leaves its "
			"hook out: a Python that it starts without srun gets %s",
			what_is_lost(&out->hook));
		return "";
	}
	/* Unset, it would give $PYTHONPATH:/x an empty entry, which is the working directory. */
	if (use == PATH_EXTENDED && !users)
		added = arena_printf(arena, "%s:", added);
	if (users)
		env_set(&out->env, "PYTHONPATH", "%s:%s", added, users);
	else
		env_set(&out->env, "PYTHONPATH", "%s", added);
	return added;
}

static void check_files(const struct hook_facts *found, const struct hook_plan *plan,
			struct findings *out)
{
	const struct rule *rule = &rules[RULE_FILES];

	/* The directory is the same on every node, so one of them speaks of it. */
	if (found->dir_is_inside)
		findings_add(out, rule,
			     "the trace directory is not mounted at the same path in the "
			     "container, so %s will be lost with it",
			     plan->profiles ? "the traces" : "what a failure leaves there");
	else if (found->dir_error && (plan->profiles || plan->dir_is_named))
		findings_add(out, rule,
			     "cannot write the trace directory (%s): unless the job changes that, "
			     "it will get no %s",
			     found->dir_error,
			     plan->profiles ? "trace" : "dump, and each node will report alone");
	out->basis.evidence = EVIDENCE_NODE;
	if (found->copy_error)
		findings_add_at(out, rule, plan->is_asked ? LEVEL_WARN : LEVEL_NOTE,
				"cannot copy trainrig's hook into the container (%s), so this task "
				"gets %s",
				found->copy_error, what_is_lost(plan));
}

static void check_launchers(const struct context *context, struct verdict *out)
{
	const bool has_allocator = env_changes_value(&out->env, "PYTORCH_CUDA_ALLOC_CONF");
	const bool has_hook = out->hook.profiles || out->hook.diagnoses;
	const bool is_asked =
		out->hook.is_asked || options_get(&context->facts->options, "train-alloc");

	for (const struct script_issue *seen = context->facts->script.issues; seen;
	     seen = seen->next) {
		const bool loses_hook = seen->kind == ISSUE_DROPS_VARIABLES && has_hook;
		const bool loses_allocator =
			has_allocator && (seen->kind == ISSUE_DROPS_VARIABLES ||
					  seen->kind == ISSUE_REPLACES_ALLOCATOR);

		if (!loses_hook && !loses_allocator)
			continue;
		out->findings.basis = script_basis(context, seen->place);
		findings_add_at(&out->findings, &rules[RULE_DROPPED],
				is_asked ? LEVEL_WARN : LEVEL_NOTE,
				"%s, so the ranks will not get %s%s%s", seen->text,
				loses_allocator ? "trainrig's allocator settings" : "",
				loses_allocator && loses_hook ? " or " : "",
				loses_hook ? "the profiler and the diagnosis" : "");
		findings_hint(&out->findings, "%s", seen->name);
	}
	out->findings.basis = (struct basis){ EVIDENCE_DECLARED };
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;

	unexport(facts->env, &out->env);
	check_launchers(context, out);
	if (!out->hook.profiles && !out->hook.diagnoses)
		return;
	hook_locate(facts, &out->hook, &out->env.arena);
	env_set(&out->env, HOOK_ENV_TRACES, "%s", hook_trace_directory(facts, &out->env.arena));
	env_set(&out->env, HOOK_ENV_ADDED, "%s", add_to_path(facts, out));
	check_files(&facts->hook, &out->hook, &out->findings);
}

const struct subject hook_subject = { JOB_STAGES | STAGE(TASK), rules, options, .check = check,
				      .unexport = unexport };
