/* SPDX-License-Identifier: Apache-2.0 */
/* The one place that decides which origin of a declared figure wins. */
#include "model/facts.h"

#include <stdlib.h>

static bool has_option_for(const struct facts *facts, figure_set figures)
{
	FOR_EACH_FIGURE(figure, figures)
		if (options_get(&facts->options, figure_table[figure].option))
			return true;
	return false;
}

bool facts_lack_sizes_for(const struct facts *facts, const struct config *config)
{
	return config->own_sizes && !has_option_for(facts, REPLICA_FIGURES);
}

void facts_config_figures(const struct facts *facts, struct value out[static FIGURE_COUNT])
{
	memset(out, 0, FIGURE_COUNT * sizeof(*out));
	for (const struct config *config = facts->script.configs; config; config = config->next) {
		figure_set usable = ALL_FIGURES;

		if (facts_lack_sizes_for(facts, config))
			usable &= ~(FIGURE(GLOBAL_BATCH) | FIGURE(GRAD_ACCUM));
		FOR_EACH_FIGURE(figure, usable)
			if (config->figures[figure].number ||
			    (FIGURE_BIT(figure) & COUNT_FIGURES &&
			     config->figures[FIGURE_PARAMS].number))
				out[figure] = config->figures[figure];
	}
}

/* True if the options give another model than the one that a config file was counted for. */
static bool changes_model(const uint64_t *numbers, const struct value *config)
{
	FOR_EACH_FIGURE(figure, MODEL_FIGURES & ~SWITCH_FIGURES & ~COUNT_FIGURES)
		if (numbers[figure] && config[figure].number &&
		    numbers[figure] != config[figure].number)
			return true;
	return numbers[FIGURE_PARAMS] != 0;
}

void facts_declared_figures(const struct facts *facts, struct value out[static FIGURE_COUNT])
{
	uint64_t numbers[FIGURE_COUNT] = { 0 };

	facts_config_figures(facts, out);
	figures_parse(options_get(&facts->options, "train-model"), MODEL_FIGURES, numbers, NULL);
	figures_parse(options_get(&facts->options, OPTION_MEMORY), MEMORY_FIGURES, numbers, NULL);
	/* HSDP's replicas are torchtitan's, whichever option gives them. */
	if (!numbers[FIGURE_DP_REPLICAS])
		numbers[FIGURE_DP_REPLICAS] = numbers[FIGURE_REPLICAS];
	if (changes_model(numbers, out))
		FOR_EACH_FIGURE(figure, COUNT_FIGURES)
			out[figure] = (struct value){ 0 };
	FOR_EACH_FIGURE(figure, ALL_FIGURES) {
		const char *option = figure_table[figure].option;
		const char *value = option ? options_get(&facts->options, option) : NULL;

		if (value)
			parse_number(span_of(value), 1, COUNT_MAX, &numbers[figure], NULL);
		if (numbers[figure])
			out[figure] = (struct value){ numbers[figure],
						      .origin = { ORIGIN_OPTION, option } };
	}
}

bool facts_declare_layout(const struct facts *facts)
{
	struct value config[FIGURE_COUNT];

	facts_config_figures(facts, config);
	FOR_EACH_FIGURE(figure, LAYOUT_FIGURES)
		if (config[figure].number)
			return true;
	return has_option_for(facts, LAYOUT_FIGURES);
}

void facts_free(struct facts *facts)
{
	options_free(&facts->options);
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		free(facts->request.value[resource]);
	script_facts_free(&facts->script);
	rehearsal_free(&facts->rehearsal);
	*facts = (struct facts){ 0 };
}
