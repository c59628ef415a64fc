/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/apptainer/apptainer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/keyval.h"
#include "subjects/alloc/alloc.h"
#include "subjects/hook/hook.h"
#include "subjects/shell_code.h"

#define PREFIX "APPTAINERENV_"
/* Lists what trainrig set, as NAME=hash, so that a value that the user has changed stays. */
#define MARKER "TRAINRIG_APPTAINER_SET"

#define CARRY "TRAINRIG_CARRY"
#define MOUNTS "APPTAINER_MOUNT"
#define OUR_MOUNTS                                                                                 \
	"type=bind,ro,src=" PKGDATADIR                                                             \
	"/apptainer-env.sh,dst=/.singularity.d/env/99-zz-trainrig.sh\n"                            \
	"type=bind,ro,src=" HOOK_INSTALLED ",dst=" HOOK_INSTALLED

static const struct rule rules[] = {
	{ "apptainer.left_out", LEVEL_WARN },
	{ 0 },
};

static struct quoted mark_of(const char *value)
{
	struct quoted mark;

	snprintf(mark.text, sizeof(mark.text), "%08" PRIx32,
		 (uint32_t)hash_bytes(value, strlen(value)));
	return mark;
}

/* Apptainer expands a value as a shell would. */
static void add_escaped(const char *value, struct text *out)
{
	for (; *value; value++)
		text_printf(out, "%s%c", strchr("$`\\", *value) ? "\\" : "", *value);
}

static void unexport(char *const *env, struct env_changes *out)
{
	struct span rest = span_of(env_get(env, MARKER)), name, mark;
	const char *mounts = env_get(env, MOUNTS);
	const char *users = mounts ? after_prefix(mounts, OUR_MOUNTS) : NULL;

	if (rest.at)
		env_unset(out, MARKER);
	if (users && *users)
		env_set(out, MOUNTS, "%s", users + 1);
	else if (users)
		env_unset(out, MOUNTS);
	while (keyval_next(&rest, ',', &name, &mark)) {
		const char *twin = arena_printf(&out->arena, PREFIX "%.*s", SPAN_ARGS(name));
		const char *value = env_get(env, twin);

		if (value && span_is(mark, mark_of(value).text))
			env_unset(out, twin);
	}
}

struct use {
	bool runs_container;
	bool forbids_mounts;
};

static bool is_writable_flag(struct span word)
{
	if (span_is(word, "--writable"))
		return true;
	return word.length > 1 && word.length <= 4 && word.at[0] == '-' && word.at[1] != '-' &&
	       memchr(word.at, 'w', word.length);
}

/* ARGUMENTS follow Apptainer's name, up to the end of the line. */
static bool writes_image(struct span arguments)
{
	struct span word;

	while (span_next(&arguments, ' ', &word)) {
		if (span_is(word, "build") || is_writable_flag(word))
			return true;
		if (memmem(word.at, word.length, ".sif", 4))
			break; /* what follows is the program's */
	}
	return false;
}

static struct use use_of(const struct facts *facts)
{
	static const char *const names[] = { "apptainer", "singularity" };
	static const char *const in_the_way[] = { "SINGULARITY_MOUNT", "APPTAINER_WRITABLE",
						  "SINGULARITY_WRITABLE" };
	const char *code = facts->task.shell_code;
	struct use use = { 0 };
	struct span line;

	for (size_t i = 0; i < COUNT_OF(in_the_way); i++)
		use.forbids_mounts |=
			env_get(facts->env, in_the_way[i]) || shell_code_sets(code, in_the_way[i]);
	while (shell_code_next_line(&code, &line)) {
		const char *flag = shell_code_find(line, line.at, "writable");

		use.runs_container |= memmem(line.at, line.length, ".sif", 4) != NULL;
		/* The flag may be kept in a variable. */
		use.forbids_mounts |= flag && !after_prefix(flag, "writable-tmpfs") &&
				      flag > line.at && flag[-1] == '-';
		for (size_t i = 0; i < COUNT_OF(names); i++) {
			const char *at = shell_code_find(line, line.at, names[i]);

			if (!at)
				continue;
			use.runs_container = true;
			use.forbids_mounts |= writes_image(
				(struct span){ at, line.length - (size_t)(at - line.at) });
		}
	}
	return use;
}

struct twins {
	char *const *env;
	struct env_changes *out;
	struct text marks, carried;
};

static void set_twin(struct twins *twins, const char *name, const struct text *value)
{
	const char *twin = arena_printf(&twins->out->arena, PREFIX "%s", name);
	const char *older = arena_printf(&twins->out->arena, "SINGULARITYENV_%s", name);

	if (!value->length || env_get(twins->env, older) ||
	    (env_get(twins->env, twin) && !env_changes_find(twins->out, twin)))
		return;
	env_set(twins->out, twin, "%s", text_string(value));
	text_separate(&twins->marks, ",");
	text_printf(&twins->marks, "%s=%s", name, mark_of(text_string(value)).text);
}

static void impose(struct twins *twins, const char *name, const char *value)
{
	struct text escaped = { 0 };

	add_escaped(value, &escaped);
	set_twin(twins, name, &escaped);
	text_free(&escaped);
}

static void carry(struct twins *twins, const char *name, const char *value)
{
	struct text encoded = { 0 };

	for (; *value; value++) {
		if (strchr("$`\\%", *value))
			text_printf(&encoded, "%%%02x", *value);
		else
			text_append(&encoded, value, 1);
	}
	set_twin(twins, arena_printf(&twins->out->arena, CARRY "_%s", name), &encoded);
	text_separate(&twins->carried, " ");
	text_add(&twins->carried, name);
	text_free(&encoded);
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;
	const size_t count = out->env.count;
	const char *hook = nonempty(env_changes_value(&out->env, HOOK_ENV_ADDED));
	struct twins twins = { facts->env, &out->env };
	const char *users_mounts = env_get(facts->env, MOUNTS);
	const struct use use = count ? use_of(facts) : (struct use){ 0 };
	/* Inside another container, the installed files are not there to be mounted. */
	const bool mounts = use.runs_container && !use.forbids_mounts && !facts->hook.is_hidden;
	bool is_left_out = false;

	unexport(facts->env, &out->env);
	if (env_changes_find(&out->env, MOUNTS))
		users_mounts = env_changes_value(&out->env, MOUNTS);
	for (size_t i = 0; i < count; i++) {
		const struct env_change change = out->env.items[i];
		const bool is_path = streq(change.name, "PYTHONPATH");

		if (!change.value || (is_path && !hook))
			continue;
		if (after_prefix(change.name, "TRAINRIG_") ||
		    (strstr(change.name, "_ALLOC_CONF") && alloc_beats_image(context)))
			impose(&twins, change.name, change.value);
		else if (mounts)
			carry(&twins, change.name, is_path ? HOOK_INSTALLED : change.value);
		else
			is_left_out |= use.runs_container && is_path;
	}
	if (twins.carried.length) {
		set_twin(&twins, CARRY, &twins.carried);
		env_set(&out->env, MOUNTS, "%s%s%s", OUR_MOUNTS, users_mounts ? "\n" : "",
			users_mounts ? users_mounts : "");
	}
	if (twins.marks.length)
		env_set(&out->env, MARKER, "%s", text_string(&twins.marks));
	if (is_left_out)
		findings_add_at(&out->findings, rules, out->hook.is_asked ? LEVEL_WARN : LEVEL_NOTE,
				"a mount could stop this task's Apptainer, so a Python in its "
				"containers runs without trainrig's hook");
	text_free(&twins.marks);
	text_free(&twins.carried);
}

const struct subject apptainer_subject = { STAGE(TASK), rules, .check = check,
					   .unexport = unexport };
