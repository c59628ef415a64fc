/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/alloc/alloc.h"

#include "subjects/alloc/environment.h"
#include "subjects/alloc/merge.h"
#include "subjects/shell_code.h"

#define ASCEND_VARIABLE "PYTORCH_NPU_ALLOC_CONF"

/* One call of alloc_evaluate(). */
struct evaluation {
	bool asked; /* the job uses trainrig; others hear only of the site's locks */
	struct alloc_variables variables;
	struct alloc_settings layers[LAYER_COUNT];
	struct findings *out;
	struct text *details; /* or NULL */
};

int alloc_validate(const char *string, struct error *error)
{
	struct alloc_settings settings = { .takes_none = true };
	const char *cause = "out of memory";
	bool faulty;

	alloc_settings_read(&settings, string);
	faulty = settings.faulty;
	for (size_t i = settings.faults.count; i-- > 0;)
		if (settings.faults.items[i].level == LEVEL_REFUSE)
			cause = settings.faults.items[i].message;
	if (faulty && !settings.beyond_repair && settings.count)
		error_set(error, "%s; try '%s'", cause, text_string(&settings.plain));
	else if (faulty)
		error_set(error, "%s", cause);
	alloc_settings_free(&settings);
	return faulty ? -1 : 0;
}

void alloc_check_variable(const char *name, const char *value, struct findings *out)
{
	struct alloc_settings settings = { 0 };
	const struct alloc_settings *layers[LAYER_COUNT] = { [LAYER_VARIABLE] = &settings };
	struct alloc_merge merge;

	for (size_t i = 0; i < VARIABLE_COUNT; i++)
		if (streq(name, alloc_variable_names[i]))
			settings.source = name;
	if (!settings.source)
		return;
	alloc_settings_read(&settings, value);
	alloc_settings_report(&settings, LEVEL_WARN, out);
	if (alloc_merge(layers, &merge) == 0)
		alloc_report_doubts(&merge, out);
	alloc_merge_free(&merge);
	alloc_settings_free(&settings);
}

void alloc_unexport(char *const *env, struct env_changes *changes)
{
	struct alloc_variables variables;

	alloc_variables_read(env, &variables);
	alloc_variables_restore(&variables, changes);
}

static void read_layer(struct evaluation *e, enum alloc_layer layer, const char *source,
		       const char *string)
{
	e->layers[layer].source = source;
	e->layers[layer].takes_none = layer != LAYER_VARIABLE;
	alloc_settings_read(&e->layers[layer], string);
}

/* The strongest large_segment_size_mb outside the option, or 0. */
static uint64_t other_segment_mb(const struct evaluation *e, bool with_default)
{
	for (enum alloc_layer layer = LAYER_COUNT; layer-- > 0;) {
		const struct alloc_setting *segment =
			alloc_settings_find(&e->layers[layer], ROLE_SEGMENT);

		if (segment && !e->layers[layer].faulty && layer != LAYER_OPTION &&
		    (with_default || layer != LAYER_DEFAULT))
			return segment->number;
	}
	return 0;
}

/* The option's split sizes may rest on another layer's segment size, unless it declines that. */
static void read_option(struct evaluation *e, const char *string)
{
	struct alloc_settings *option = &e->layers[LAYER_OPTION];
	struct alloc_settings start = { "--train-alloc", true, other_segment_mb(e, true) };

	*option = start;
	alloc_settings_read(option, string);
	if (option->has_none && start.segment_mb != other_segment_mb(e, false)) {
		alloc_settings_free(option);
		*option = start;
		option->segment_mb = other_segment_mb(e, false);
		alloc_settings_read(option, string);
	}
}

/* The first variable is a layer of the merge; the others count for nothing. */
static void check_hidden(const struct evaluation *e)
{
	const struct alloc_variables *variables = &e->variables;

	for (size_t i = variables->first + 1; i < VARIABLE_COUNT; i++) {
		const char *value = variables->users[i],
			   *first = variables->users[variables->first];

		if (!value || !*value || streq(value, first))
			continue;
		findings_add(e->out, ALLOC_RULE(HIDDEN),
			     "%s=%s is ignored, because %s is set%s; keep one of them",
			     alloc_variable_names[i], QUOTE(value),
			     alloc_variable_names[variables->first],
			     *first ? "" : ", though empty");
		alloc_check_variable(alloc_variable_names[i], value, e->out);
	}
}

static void report_faults(const struct evaluation *e)
{
	alloc_settings_report(&e->layers[LAYER_OPTION], LEVEL_REFUSE, e->out);
	if (!e->asked)
		return;
	alloc_settings_report(&e->layers[LAYER_VARIABLE], LEVEL_WARN, e->out);
	check_hidden(e);
}

static bool adds(const struct alloc_settings *layer)
{
	return layer && layer->count && !layer->faulty;
}

static void leave_faulty_variable(const struct evaluation *e,
				  const struct alloc_settings *const *layers)
{
	const struct alloc_settings *variable = layers[LAYER_VARIABLE];
	bool option = adds(layers[LAYER_OPTION]);
	bool site = adds(layers[LAYER_LOCKED]) || (e->asked && adds(layers[LAYER_DEFAULT]));

	if (site && !e->asked)
		alloc_settings_report(variable, LEVEL_WARN, e->out);
	if (option || site)
		findings_add(e->out, ALLOC_RULE(UNAPPLIED),
			     "%s%s%s can't be applied while %s has a fault; correct or unset it",
			     option ? "--train-alloc" : "", option && site ? " and " : "",
			     site ? "the site's allocator settings" : "", variable->source);
	if (e->details)
		text_printf(e->details, "allocator: %s has a fault, and is left as it is\n",
			    variable->source);
}

static void describe(const struct evaluation *e, const struct alloc_merge *merge,
		     const char *merged)
{
	if (!e->details || !merge->count)
		return;
	text_add(e->details, "allocator: ");
	text_add(e->details, merged);
	text_add(e->details, "\n");
	alloc_describe(merge, e->details);
}

/* Returns true if it exported something. */
static bool merge_layers(const struct evaluation *e, const struct alloc_settings *const *layers,
			 struct env_changes *changes)
{
	bool exports = adds(layers[LAYER_DEFAULT]) || adds(layers[LAYER_OPTION]) ||
		       adds(layers[LAYER_LOCKED]);
	struct text merged = { 0 };
	struct alloc_merge merge;

	changes->failed |= alloc_merge(layers, &merge) < 0;
	alloc_merge_format(&merge, &merged);
	changes->failed |= merged.failed;
	exports &= !changes->failed;
	alloc_report_losses(&merge, e->out);
	if (e->asked)
		alloc_report_doubts(&merge, e->out);
	if (exports)
		alloc_variables_export(&e->variables, text_string(&merged), changes);
	else if (e->asked && merge.count && e->variables.first == VARIABLE_GENERIC)
		findings_add(e->out, ALLOC_RULE(VERSION),
			     "PyTorch before 2.10 ignores PYTORCH_ALLOC_CONF; --train-alloc "
			     "reaches every version");
	describe(e, &merge, text_string(&merged));
	alloc_merge_free(&merge);
	text_free(&merged);
	return exports;
}

static bool judge(struct evaluation *e, const struct alloc_request *request,
		  struct env_changes *changes)
{
	const struct alloc_settings *layers[LAYER_COUNT];
	enum alloc_variable first = e->variables.first;

	read_layer(e, LAYER_DEFAULT, "the site's alloc_default", request->site_default);
	read_layer(e, LAYER_LOCKED, "the site's alloc_locked", request->site_locked);
	if (first < VARIABLE_COUNT)
		read_layer(e, LAYER_VARIABLE, alloc_variable_names[first],
			   e->variables.users[first]);
	read_option(e, request->option);
	report_faults(e);

	for (enum alloc_layer layer = 0; layer < LAYER_COUNT; layer++)
		layers[layer] = &e->layers[layer];
	if (e->layers[LAYER_OPTION].has_none)
		layers[LAYER_DEFAULT] = NULL;
	if (!e->layers[LAYER_VARIABLE].faulty)
		return merge_layers(e, layers, changes);
	leave_faulty_variable(e, layers);
	return false;
}

void alloc_evaluate(const struct alloc_request *request, struct findings *out,
		    struct env_changes *changes, struct text *details)
{
	struct evaluation e = { .asked = request->check_inherited || request->option,
				.out = out,
				.details = details };
	bool has_work;

	alloc_variables_read(request->env, &e.variables);
	has_work = request->option || request->site_default || request->site_locked ||
		   (e.asked && e.variables.first < VARIABLE_COUNT);
	if (!has_work || !judge(&e, request, changes))
		alloc_variables_restore(&e.variables, changes);
	for (enum alloc_layer layer = 0; has_work && layer < LAYER_COUNT; layer++)
		alloc_settings_free(&e.layers[layer]);
}

static const struct option_row options[] = {
	{ "train-alloc", "SETTINGS", "PyTorch allocator settings, or 'none' to decline the site's",
	  .help_place = 5 },
	{ 0 },
};

static const struct policy_key keys[] = {
	{ { "alloc_default", FIELD_STRING, MEMBER(struct alloc_request, site_default) },
	  "",
	  alloc_validate },
	{ { "alloc_locked", FIELD_STRING, MEMBER(struct alloc_request, site_locked) },
	  "",
	  alloc_validate },
	{ .field.name = NULL },
};

static bool script_sets_variable(const struct facts *facts)
{
	for (size_t i = 0; i < VARIABLE_COUNT; i++)
		if (shell_code_sets(facts->task.shell_code, alloc_variable_names[i]))
			return true;
	return false;
}

bool alloc_beats_image(const struct context *context)
{
	struct alloc_request request = { option_value(context, options) };

	settings_read(context->settings, keys, &request);
	return (request.site_locked || (request.option && !streq(request.option, "none"))) &&
	       !script_sets_variable(context->facts);
}

/* torch_npu 26.2 raises an error if PYTORCH_ALLOC_CONF is set beside its own variable. */
static void yield_to_ascend(const struct facts *facts, struct alloc_request *request,
			    struct findings *out)
{
	const bool is_demanded = request->option || request->site_locked;

	if ((!is_demanded && !request->site_default) ||
	    (!env_get(facts->env, ASCEND_VARIABLE) &&
	     !shell_code_sets(facts->task.shell_code, ASCEND_VARIABLE)))
		return;
	findings_add_at(out, ALLOC_RULE(UNAPPLIED), is_demanded ? LEVEL_WARN : LEVEL_NOTE,
			"%s can't be applied beside " ASCEND_VARIABLE
			", since torch_npu stops if two such variables are set",
			request->option ? "--train-alloc" : "the site's allocator settings");
	request->option = request->site_default = request->site_locked = NULL;
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;
	struct alloc_request request = { option_value(context, options),
					 .check_inherited = facts->options.count,
					 .env = facts->env };

	settings_read(context->settings, keys, &request);
	/* The default is exported under two names, and the first would hide the script's own. */
	if (script_sets_variable(facts))
		request.site_default = NULL;
	yield_to_ascend(facts, &request, &out->findings);
	alloc_evaluate(&request, &out->findings, &out->env, &out->details);
	for (const struct script_issue *seen = facts->script.issues; seen; seen = seen->next) {
		out->findings.basis = script_basis(context, seen->place);
		out->findings.basis.once = true; /* a fault is passed on with its variable */
		if (seen->kind == ISSUE_VARIABLE)
			alloc_check_variable(seen->name, seen->text, &out->findings);
	}
}

const struct subject alloc_subject = { JOB_STAGES | STAGE(TASK),  alloc_rules, options, keys, check,
				       .unexport = alloc_unexport };
