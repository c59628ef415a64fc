/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/job_env.h"

#include <stdio.h>

#include "slurm/request.h"

static struct quoted respell(const char *prefix, struct span name, char from, char to)
{
	struct quoted out;

	snprintf(out.text, sizeof(out.text), "%s%.*s", prefix, SPAN_ARGS(name));
	for (char *c = out.text; (c = strchr(c, from));)
		*c = to;
	return out;
}

struct quoted job_env_option_name(const char *option)
{
	return respell(JOB_ENV_OPTION, span_of(option), '-', '_');
}

void job_env_read_options(char *const *env, struct options *options)
{
	for (; env && *env; env++) {
		const char *name = after_prefix(*env, JOB_ENV_OPTION);
		const char *equals = name ? strchr(name, '=') : NULL;
		struct quoted option;

		if (!equals)
			continue;
		option = respell("", (struct span){ name, (size_t)(equals - name) }, '_', '-');
		/* Slurm writes a switch's missing value as printf() does. */
		if (!options_get(options, option.text))
			options_set(options, option.text,
				    streq(equals, "=(null)") ? "" : equals + 1);
	}
}

void job_env_read_config(char *const *env, struct facts *facts)
{
	const char *list = env_get(env, JOB_ENV_CONFIG);
	uint64_t numbers[FIGURE_COUNT] = { 0 };
	struct config config = { 0 };

	facts->gpu_features |= (unsigned)env_count(env, JOB_ENV_GPU_FEATURES);
	if (!list || !options_get(&facts->options, "train-config") ||
	    figures_parse(list, BATCH_FIGURES | MODEL_FIGURES | MEMORY_FIGURES, numbers, NULL) < 0)
		return;
	FOR_EACH_FIGURE(figure, ALL_FIGURES)
		config.figures[figure].number = numbers[figure];
	script_facts_add_config(&facts->script, &config);
}

void job_env_write(const struct facts *facts, struct env_changes *out)
{
	struct text request = { 0 }, config = { 0 };
	struct value values[FIGURE_COUNT];
	uint64_t numbers[FIGURE_COUNT];

	if (facts->gpu_features)
		env_set(out, JOB_ENV_GPU_FEATURES, "%u", facts->gpu_features);
	if (!facts->options.count)
		return;
	request_encode(&facts->request, &request);
	/* This too goes into the prolog's environment, where a huge value would drain the node. */
	env_set(out, JOB_ENV_REQUEST, "%s",
		request.failed || request.length > VALUE_MAX ? "unknown" : text_string(&request));

	facts_config_figures(facts, values);
	FOR_EACH_FIGURE(figure, ALL_FIGURES)
		numbers[figure] = values[figure].number;
	figures_format(numbers, &config);
	if (config.length && !config.failed)
		env_set(out, JOB_ENV_CONFIG, "%s", text_string(&config));
	else
		env_unset(out, JOB_ENV_CONFIG);
	text_free(&request);
	text_free(&config);
}

void job_env_clear(char *const *env, struct env_changes *out)
{
	struct options options = { 0 };

	if (env_get(env, JOB_ENV_REQUEST)) {
		FOR_EACH_FIGURE(figure, LAYOUT_FIGURES)
			env_unset(out, figure_table[figure].variable);
		env_unset(out, GPUS_PER_NODE_VARIABLE);
	}
	env_unset(out, JOB_ENV_REQUEST);
	env_unset(out, JOB_ENV_CONFIG);
	env_unset(out, JOB_ENV_GPU_FEATURES);
	env_unset(out, JOB_ENV_SHOWN);
	env_unset(out, JOB_ENV_WARNINGS);
	job_env_read_options(env, &options);
	for (size_t i = 0; i < options.count; i++)
		env_unset(out, job_env_option_name(options.items[i].name).text);
	options_free(&options);
}
