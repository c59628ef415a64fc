/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A launcher, trainer or wrapper that trainrig knows. Each has a file in this directory, which
 * defines its struct program, and a row in programs.c.
 */
#pragma once

#include "readers/settings.h"

/* Names are as name_fits() takes them. Any member may be NULL. */
struct match {
	const char *const *commands;
	const char *const *verbs;   /* one of which must follow the command */
	const char *const *modules; /* for python -m */
	const char *const *scripts; /* the names of Python files */
	const char *setting;	    /* any module that is given this one */
};

/* What a trainer's key means: one of a layout's figures, by that figure's number, or one of these.
 */
enum flag_meaning {
	MEANS_NODES = FIGURE_COUNT, /* Lightning's */
	MEANS_DEVICES,
	MEANS_TRAINS,	   /* so the program is no converter that takes the same sizes */
	MEANS_LOOSE_BATCH, /* the program adjusts the batch to fit */
	MEANS_MORE_RANKS,  /* a kind of parallelism that layouts don't have */
	MEANS_OVERRIDDEN,  /* the arguments may not be what counts */
	MEANS_OTHER,	   /* it only identifies the program */
	MEANING_COUNT
};

#define UNSEEN_ARGUMENTS "it may have arguments that can't be seen"

/* One command of a program, while it is read. */
struct invocation {
	const struct program *program;
	const struct command_context *context;
	const char *script; /* a trainer's file or module; NULL for a launcher */
	struct program_settings settings;
	struct argument given[MEANING_COUNT]; /* a trainer's, by its keys */
	struct command *command;	      /* what is known so far */
};

enum role {
	ROLE_LAUNCHER, /* a command that starts ranks. Its keys mean an enum launch_option */
	ROLE_TRAINER,  /* Python that is known by its name or its flags, of enum flag_meaning */
	ROLE_WRAPPER,  /* a command that only starts another, or prepares for one */
};

struct program {
	const char *name;
	enum role role;
	struct match match;
	struct grammar grammar;
	const struct key *keys;

	/* A launcher's. */
	unsigned traits;
	const char *variable_prefix; /* of the variables that stand for its options */

	/* A trainer's. */
	enum framework_id rules;
	const struct key *borrowed_keys; /* another's, which don't identify this one */
	bool takes_overrides;		 /* key=value, as well as --key value */

	/* Adds what the keys can't say. It may be NULL for a launcher. */
	void (*read)(struct invocation *call);

	/* A wrapper's. Returns the command among ARGS, which may have no words. */
	struct words (*unwrap)(const struct command_context *context, struct words args);
};

static inline bool call_has(const struct invocation *call, int meaning)
{
	return call->given[meaning].key.at != NULL;
}

static inline bool call_mentions(const struct invocation *call, const char *name)
{
	return setting_argument(&call->settings, name).key.at != NULL;
}

/* launch.c. Fills in the launch from the keys, the program's function and the step. */
void launch_read(struct invocation *call);

/* A variable that a launcher reads in place of an option. */
struct value launch_variable(const struct invocation *call, const char *name);

/* How many GPUs the script's CUDA_VISIBLE_DEVICES, or else the step, shows a launcher; or 0. */
uint64_t launch_shown_gpus(const struct command_context *context);

/* The ranks that the launch would have if its options were all read now, or 0. */
uint64_t launch_world_so_far(const struct invocation *call);

/* Counts the ranks of a Python program that no launcher starts. */
void launch_count_direct(const struct invocation *call);

/* trainer.c. Fills in the trainer's run from its keys. False if there may be others unseen. */
bool trainer_take_figures(struct invocation *call);

/* The same for a trainer that takes any size that is absent from a file that is not read. */
void trainer_read_configured(struct invocation *call);

/* Notes the precisions and kernels that the settings ask of the GPUs, by their usual names. */
void trainer_note_features(const struct invocation *call);

/* True if a setting may let the model take less memory than a floor would assume. */
bool trainer_opts_out_of_floor(const struct program_settings *settings,
			       const char *const *opt_out_flags);

/* What other programs build on. */
extern const char *const torchrun_switches[], *const torchrun_valued[];
extern const struct key torchrun_keys[], nemo_keys[];

/* The file that `accelerate config` writes, if there is one. Else NULL, and IS_UNSEEN if there may
 * be. */
const char *accelerate_default_file(const struct command_context *context, bool *is_unseen);

/* Reads the settings of Hugging Face's Trainer on WORLD ranks. False if they are not Trainer's. */
bool transformers_read(struct invocation *call, uint64_t world);

/* Gives Trainer's run its model's parameters, held as the DEEPSPEED file says. */
void transformers_take_floor(const struct invocation *call, const struct config *deepspeed);

/* Reads the DeepSpeed file at PATH into OUT, and its batch and precisions into the command. */
bool deepspeed_read_file(const struct invocation *call, const char *path, bool is_strict_json,
			 struct config *out);

/* Gives RUN the batch of that FILE, and the sizes of the trainer's own FLAGS. */
void deepspeed_take_batch(const struct config *file, struct run flags, struct run *run);

/* Counts the ranks of a vLLM that serves MODEL, which may be NULL, and gives it its run. */
void vllm_read_server(struct invocation *call, const char *model);

/* Gives the run of a server the heads of its MODEL, to be split TP ways. */
void vllm_take_heads(const struct value *tp, const struct config *model, struct run *run);
