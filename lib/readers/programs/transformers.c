/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Hugging Face's Trainer, and TRL's trainers on top of it: flags, a file of the same names, and
 * DeepSpeed's file. From transformers/training_args.py in 5.27, and trl/trainer/grpo_config.py
 * in 1.20.
 */
#include <ctype.h>

#include "readers/formats/yaml_tree.h"
#include "readers/programs/program.h"
#include "readers/script/files.h"
#include "readers/script/pyenv.h"

/* clang-format off */
/* Any hint that a program splits its model or its sequences in a way of its own. */
static const char *const splits[] = {
	"*parallel*", "*stages", "*ulysses*", "ring*", "tp", "pp", "sp", "mp", "tp_*", "pp_*", "sp_*",
	"cp_*", "mp_*", "*tp_size", "*pp_size", "*sp_size", "*cp_size", "*mp_size", "*dp_size",
	"ep_size", "*_ep_size", NULL,
};

/* The last four are those of programs that train adapters by default. */
static const char *const opt_out_flags[] = {
	"*4bit*", "*8bit*", "*bits", "*device_map*", "config*", "*overrides", "*layers*", "tp_*",
	"tune*", "*trainable*", "pre_seq_len", "*galore*", "*apollo*", "*badam*", "*lisa*",
	"stage", "finetuning_type", "train_type", "sft_type", NULL,
};
/* clang-format on */

static bool trains_everything(const struct invocation *call)
{
	const struct program_settings *settings = &call->settings;
	const struct value optimizer = setting_value(settings, "optim");

	/* The commands that are built on Trainer have defaults of their own. */
	if (!call->script ||
	    name_among(base_name(call->script), NAMES("*lora*", "*peft*", "*eval*", "*infer*")))
		return false;
	if (!settings_mention(settings, NAMES("do_train")) &&
	    settings_mention(settings, NAMES("do_eval", "do_predict")))
		return false;
	if (value_is_stated(&optimizer) &&
	    !name_among(span_of(optimizer.text),
			NAMES("adamw_hf", "adamw_torch", "adamw_torch_fused", "adamw_apex_fused")))
		return false;
	return !trainer_opts_out_of_floor(settings, opt_out_flags);
}

void transformers_take_floor(const struct invocation *call, const struct config *deepspeed)
{
	struct value *figures = call->command->runs[RUN_TRAINER].figures;
	struct config model;

	/* Without a world, the program may split its model in a way of its own. */
	if (!figures[FIGURE_WORLD].number || !trains_everything(call) ||
	    !files_model(call->context, setting_text(&call->settings, "model_name_or_path"),
			 &model) ||
	    !model.figures[FIGURE_PARAMS].number)
		return;
	FOR_EACH_FIGURE(figure, COUNT_FIGURES | MEMORY_FIGURES) {
		const uint64_t number = deepspeed->figures[figure].number;

		figures[figure] = value_implied(number ? number : model.figures[figure].number);
	}
}

/* TRL's --config, or a file that is the program's first argument. False if it can't be read. */
static bool open_file(struct program_settings *settings)
{
	const char *path = setting_argument(settings, "config").value;

	if (!path && settings->words.count && settings->words.at[0][0] != '-')
		path = settings->words.at[0];
	if (!path || strchr(path, '=') || !is_yaml_name(path))
		return true;
	/* A program may look for a bare name in a folder of its own. */
	return settings_open(settings, path, strchr(path, '/') ? "the config file" : NULL);
}

static void read_precisions(const struct program_settings *settings, struct value *out)
{
	if (settings_may_hide_switches(settings) ||
	    settings_mention(settings, NAMES("*_full_eval", "*dtype*", "*precision*", "pure_bf16")))
		return;
	out[SETTING_FP16] = setting_switch(settings, "fp16");
	out[SETTING_BF16] = setting_switch(settings, "bf16");
	/* TRL turns bf16 on by default, so only fp16 is off for being absent. */
	if (!value_is_stated(&out[SETTING_FP16]))
		out[SETTING_FP16] = value_implied(SWITCH_NO);
}

/* Other trainers, such as GOLDTrainer or a Qwen2VLGRPOTrainer, give these names other meanings. */
static bool names_another_trainer(const struct invocation *call)
{
	const char *source = call->script ? files_text(call->context, call->script).at : NULL;
	bool names_grpo = false;

	if (!source)
		return false;
	for (const char *at = source; (at = strstr(at, "GRPOTrainer")); at++) {
		if (at > source && isalnum((unsigned char)at[-1]))
			return true;
		names_grpo = true;
	}
	return !names_grpo && strstr(source, "Trainer") && !strstr(source, "RLOOTrainer");
}

static void read_generations(const struct invocation *call, struct value *out)
{
	const struct program_settings *settings = &call->settings;
	unsigned release;

	out[SETTING_GENERATIONS] = setting_value(settings, "num_generations");
	if (!out[SETTING_GENERATIONS].number)
		return;
	release = pyenv_release_of(call->context, "trl");
	/* The rule came with TRL 0.15, and the accumulation counts from 0.17. */
	if ((release && release < VERSION_OF(0, 15)) || names_another_trainer(call)) {
		out[SETTING_GENERATIONS].number = 0;
	} else if (release && release < VERSION_OF(0, 17)) {
		out[SETTING_GENERATION_STEPS] = value_implied(1);
	} else {
		out[SETTING_GENERATION_STEPS] = setting_value(settings, "steps_per_generation");
		out[SETTING_GENERATION_BATCH] = setting_value(settings, "generation_batch_size");
	}
}

static void read_deepspeed(const struct invocation *call, struct run *run)
{
	const char *path = setting_text(&call->settings, "deepspeed");
	const struct run flags = *run;
	struct config file;

	if (!path || !deepspeed_read_file(call, path, true, &file))
		return;
	deepspeed_take_batch(&file, flags, run);
	/* The flags fill in what the file leaves on "auto". */
	FOR_EACH_FIGURE(figure, BATCH_FIGURES)
		if (!run->figures[figure].number)
			run->figures[figure] = flags.figures[figure];
	transformers_take_floor(call, &file);
}

/* Under tp, cp or sp, several ranks share a batch. */
static bool is_split(const struct invocation *call)
{
	const struct run *mesh = &call->command->runs[RUN_LAUNCHER];

	return settings_mention(&call->settings, splits) ||
	       (mesh->trainer &&
		mesh->figures[FIGURE_TP].number * mesh->figures[FIGURE_CP].number != 1);
}

bool transformers_read(struct invocation *call, uint64_t world)
{
	struct program_settings *settings = &call->settings;
	const bool has_file = open_file(settings);
	const struct value micro_batch = setting_value(settings, "per_device_train_batch_size");
	struct run *run = &call->command->runs[RUN_TRAINER];
	struct value *values = call->command->settings;

	if (!value_is_stated(&micro_batch) || settings_mention(settings, NAMES("deepspeed_config")))
		return false;
	*run = (struct run){ "transformers" };
	if (!has_file)
		run->obstacle = "its config file could not be read";
	else if (settings_may_hide(settings, NULL))
		run->obstacle = UNSEEN_ARGUMENTS;
	else if (settings_mention(settings, NAMES("auto_find*")))
		run->obstacle = "it chooses its batch itself";
	if (run->obstacle)
		return true;
	run->figures[FIGURE_MICRO_BATCH] = values[SETTING_MICRO_BATCH] = micro_batch;
	run->figures[FIGURE_GRAD_ACCUM] = values[SETTING_GRAD_ACCUM] =
		setting_value(settings, "gradient_accumulation_steps");
	if (is_split(call))
		run->obstacle = "it may split its model or its sequences among ranks";
	else
		run->figures[FIGURE_WORLD] = value_implied(world);
	read_precisions(settings, values);
	read_generations(call, values);
	trainer_note_features(call);
	read_deepspeed(call, run);
	return true;
}

static void read_any_program(struct invocation *call)
{
	transformers_read(call, call->command->launch.world);
}

const struct program transformers_program = {
	"transformers",
	ROLE_TRAINER,
	{ .scripts = NAMES("*") },
	.keys = (const struct key[]){ { "config*", LOOKED_UP },
				      { "*generation*", LOOKED_UP },
				      { 0 } },
	.read = read_any_program,
};
