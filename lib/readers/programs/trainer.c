/* SPDX-License-Identifier: Apache-2.0 */
/* What the trainers that take their layout as flags have in common. */
#include "readers/programs/program.h"

static bool is_unknown(const struct invocation *call, int meaning)
{
	return call_has(call, meaning) && !argument_count(&call->given[meaning]);
}

static void take_world(const struct invocation *call, struct run *run)
{
	uint64_t world = call->command->launch.world;

	FOR_EACH_FIGURE(size, SIZE_FIGURES & ~FIGURE(VPP)) {
		if (is_unknown(call, size) && !run->configured) {
			run->obstacle = "one of its parallel sizes is not known";
			world = 0;
		}
	}
	if (call_has(call, MEANS_MORE_RANKS))
		run->obstacle = "it may split its ranks in a way that trainrig does not model";
	else
		run->figures[FIGURE_WORLD] = value_implied(world);
}

bool trainer_take_figures(struct invocation *call)
{
	struct run *run = &call->command->runs[RUN_TRAINER];
	struct value *figures = run->figures;

	run->trainer = call->program->name;
	run->rules = call->program->rules;
	if (settings_may_hide(&call->settings, call->program->keys))
		run->obstacle = UNSEEN_ARGUMENTS;
	else if (call_has(call, MEANS_OVERRIDDEN))
		run->obstacle = "a file or a checkpoint may override its arguments";
	if (run->obstacle)
		return false;
	FOR_EACH_FIGURE(figure, ALL_FIGURES & ~SWITCH_FIGURES) {
		figures[figure] = argument_value(&call->given[figure], walk_arena(call->context));
		figures[figure].derived = !figures[figure].number;
	}
	take_world(call, run);
	if (is_unknown(call, FIGURE_PP) || is_unknown(call, FIGURE_MICROBATCH_GROUP))
		figures[FIGURE_VPP].number = 0;
	if (call_has(call, MEANS_LOOSE_BATCH))
		figures[FIGURE_GLOBAL_BATCH].number = 0;
	return true;
}

/* dp may be given as shards and replicas. Where one is absent, the other need only divide the rest.
 */
static void take_dp(struct value *figures)
{
	const uint64_t replicas = figures[FIGURE_DP_REPLICAS].number;
	struct value *dp = &figures[FIGURE_DP];
	bool all_given = replicas && dp->number;
	uint64_t ranks;

	if (replicas && !dp->number)
		*dp = value_implied(replicas);
	else if (replicas)
		dp->number *= replicas;
	dp->derived = replicas > 1;

	ranks = dp->number;
	FOR_EACH_FIGURE(size, REPLICA_FIGURES) {
		if (figures[size].number)
			ranks = times(ranks, figures[size].number);
		else
			all_given = false;
	}
	if (dp->number > COUNT_MAX ||
	    (!all_given && ranks && figures[FIGURE_WORLD].number % ranks == 0))
		dp->number = 0;
}

/* Those sizes that are given must still divide the world. */
void trainer_read_configured(struct invocation *call)
{
	struct run *run = &call->command->runs[RUN_TRAINER];
	struct value *figures = run->figures;

	run->configured = true;
	if (!trainer_take_figures(call))
		return;
	take_dp(figures);
	if (figures[FIGURE_WORLD].number &&
	    (!figures[FIGURE_TP].number || !figures[FIGURE_PP].number))
		figures[FIGURE_GLOBAL_BATCH].number = 0;
	if (!figures[FIGURE_ETP].number && figures[FIGURE_EP].number)
		figures[FIGURE_ETP] = (struct value){ 1, .origin = { ORIGIN_ASSUMED } };
	if (figures[FIGURE_PP].number != 1)
		figures[FIGURE_VPP].number = 0;
}

static bool is_on(const struct invocation *call, const char *name)
{
	return setting_switch(&call->settings, name).number == SWITCH_YES;
}

void trainer_note_features(const struct invocation *call)
{
	const struct value attention = setting_of_any(
		&call->settings, NAMES("attn_implementation", "attn_impl", "flash_attn"));
	unsigned *features = &call->command->gpu_features;

	if (is_on(call, "bf16"))
		*features |= BIT(GPU_FEATURE_BF16);
	if (is_on(call, "tf32"))
		*features |= BIT(GPU_FEATURE_TF32);
	if (is_on(call, "use_flash_attn") || is_on(call, "flash_attention") ||
	    name_among(span_of(attention.text), NAMES("flash_attention_*", "flash_attn", "fa2")))
		*features |= BIT(GPU_FEATURE_FLASH_ATTENTION);
}

bool trainer_opts_out_of_floor(const struct program_settings *settings,
			       const char *const *opt_out_flags)
{
	/* Every release brings new ways to save memory, and these are the words that they tend to
	 * hold. */
	const char *const *const usual =
		NAMES("*offload*", "*fsdp*", "*shard*", "*lora*", "*peft*", "*adapter*", "*freeze*",
		      "*frozen*", "*quant*", "*fp8*", "*fp4*");

	/* A branch may have added flags that don't matter to the layout. */
	for (size_t i = 0; i < settings->words.count; i++)
		if (strchr(settings->words.at[i], HOLE_VALUE))
			return true;
	return settings_mention(settings, usual) || settings_mention(settings, opt_out_flags);
}
