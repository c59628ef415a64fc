/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the readers saw in a job's files and commands. They run in a child, so all of this crosses a
 * pipe as records: a new member needs a row in the tables of script_facts.c. 0 and NULL mean
 * unknown.
 */
#pragma once

#include "base/arena.h"
#include "model/figures.h"
#include "model/gpu_features.h"

enum step_kind {
	STEP_BATCH, /* the script's own shell: one process on the first node */
	STEP_SRUN,
	STEP_UNKNOWN, /* started by something else, perhaps many times and elsewhere */
};

/* Where a command runs. */
struct step {
	enum step_kind kind;
	uint64_t nodes, tasks;
	uint64_t tasks_per_node; /* on the fullest node, at least */
	uint64_t gpus_per_node;	 /* at most */
	uint64_t job_gpus;	 /* on all the job's nodes, where it asked by --gpus */
	uint64_t gpus_per_task;	 /* where each task is shown only its own */
	bool tasks_asked;	 /* the task count was requested, and isn't Slurm's default */
	bool total_asked;	 /* by --ntasks, which a fix must then change too */
	bool own_gpus;		 /* srun asked for GPUs itself */
	bool whole_nodes;
};

enum launch_option {
	LAUNCH_NODES,
	LAUNCH_PER_NODE,
	LAUNCH_TOTAL, /* ranks on all nodes together */
	LAUNCH_NODE_RANK,
	LAUNCH_BACKEND,
	LAUNCH_STANDALONE,
	LAUNCH_NO_GPUS,
	LAUNCH_ELSEWHERE, /* a file or a filter that may give any of the above */
	LAUNCH_MASTER,
	LAUNCH_ENDPOINT, /* which replaces the master */
	LAUNCH_DEVICES,	 /* a list of GPUs' ids, and their count */
	LAUNCH_NO_SSH,
	LAUNCH_UNKNOWN, /* an option that trainrig doesn't know; the text is the nearest that it
			   does */
	LAUNCH_OPTION_COUNT
};

enum launcher_trait {
	/* Does only what its options say: one node and one rank by default, ranked statically. */
	LAUNCHER_PLAIN = 1 << 0,
	/* Ranks nodes statically unless told otherwise. */
	LAUNCHER_STATIC = 1 << 1,
	/* Is the program itself: options follow its operands, and it starts no script. */
	LAUNCHER_FINAL = 1 << 2,
	/* Takes what is absent from a file, which may also name another way to rank nodes. */
	LAUNCHER_CONFIGURED = 1 << 3,
	/* Starts ranks on its own node alone, so something must start it on each. */
	LAUNCHER_LOCAL = 1 << 4,
	/* Reaches the other nodes itself, so it is started once. */
	LAUNCHER_SPREADS = 1 << 5,
	/* Takes its GPUs from a pool, on whichever nodes they are. */
	LAUNCHER_POOLED = 1 << 6,
};

/* What a trainer is told, besides its layout. A precision is SWITCH_YES or SWITCH_NO. */
enum trainer_setting {
	SETTING_MICRO_BATCH,
	SETTING_GRAD_ACCUM,
	SETTING_FP16,
	SETTING_BF16,
	SETTING_FILE_MICRO_BATCH, /* the same four, in its DeepSpeed file */
	SETTING_FILE_GRAD_ACCUM,
	SETTING_FILE_FP16,
	SETTING_FILE_BF16,
	SETTING_GENERATIONS,	  /* for each prompt */
	SETTING_GENERATION_STEPS, /* these two replace the accumulation in GRPO's batch */
	SETTING_GENERATION_BATCH,
	SETTING_PROMPTS, /* in each step of reinforcement learning */
	SETTING_MINI_BATCH,
	SETTING_ROLLOUTS, /* for each of those prompts */
	SETTING_COUNT
};

/* The PyTorch that a command will import. Versions are VERSION_OF(). */
struct pytorch {
	const char *prefix, *name; /* its environment, and its version as written */
	unsigned version, cuda;
	bool cpu_only;
	const char *alloc; /* PYTORCH_CUDA_ALLOC_CONF */
};

/* How a command's ranks are started. */
struct launch {
	const char *launcher; /* NULL if srun, or the program itself, starts them */
	unsigned traits;
	struct value given[LAUNCH_OPTION_COUNT]; /* by the launcher's options, or by Lightning's */
	bool has_unseen_options;		 /* it may have options that can't be seen */
	bool every_gpu;				 /* it starts a rank for each GPU that it sees */
	bool needs_tasks; /* Lightning in a Slurm job: srun must start a task for each rank */
	uint64_t min_nodes, nodes, per_node, world;
};

/* The figures that a trainer will run with. One that is in doubt is left out. */
struct run {
	const char *trainer;	 /* its name; NULL if there is no such run */
	enum framework_id rules; /* the layout rules that it follows */
	const char *file;	 /* the DeepSpeed file that they come from, if any */
	struct value figures[FIGURE_COUNT];
	bool configured;       /* a size that is absent may come from a file that was not read */
	struct value chunk;    /* layers in each virtual pipeline stage */
	uint64_t extra_layers; /* the embedding and the loss, where they count as layers */
	const char *obstacle;  /* why its figures are left out, or NULL */
};

/* The sets of figures that one command may have. Each must hold by itself. */
enum run_kind {
	RUN_TRAINER,
	RUN_BATCH_FILE, /* of a file that the trainer is given beside its own flags */
	RUN_LAUNCHER,	/* sizes that the launcher passes on, and that a program may replace */
	RUN_KIND_COUNT
};

/* A command that launches or trains. */
struct command {
	struct place place;
	struct step job; /* what a bare srun would get */
	struct step step;
	bool has_background_steps; /* other steps may be running, and may bring nodes of their own
				    */
	bool picks_gpus;	   /* the script chooses each task's GPUs itself */
	bool hides_gpus;	   /* and has chosen none */
	bool is_guess;		   /* it was read with unset variables taken for empty */
	bool varies;		   /* its arguments may differ from task to task */
	bool is_alone;		   /* nothing else in the job may use its nodes */
	bool joins_other_jobs;	   /* the script has submitted a job that may bring more nodes */
	bool has_unknown_option;   /* of srun or of its launcher, which may change what it does */
	bool is_wrapped;	   /* by a program that trainrig doesn't know */
	unsigned gpu_features;	   /* that its settings ask for, as a set of enum gpu_feature */
	struct value settings[SETTING_COUNT];
	struct pytorch pytorch;
	struct launch launch;
	struct run runs[RUN_KIND_COUNT];
	struct command *next;
};

/* False for a plain Python program. */
static inline bool command_is_launch(const struct command *command)
{
	return command->launch.launcher || command->runs[RUN_TRAINER].trainer ||
	       command->launch.world > 1;
}

enum issue_kind {
	ISSUE_VARIABLE,		  /* a program gets `name` set to `text` */
	ISSUE_LIMIT,		  /* the reader stopped at a limit, which `text` names */
	ISSUE_UNREAD,		  /* or at something else that it can't follow */
	ISSUE_CONFIG_MISSING,	  /* a --train-config file; `text` has its name and the cause */
	ISSUE_CONFIG_INVALID,	  /* the same */
	ISSUE_CONFIG_UNREAD,	  /* the same, for a form or a size that a trainer may still take */
	ISSUE_DROPS_VARIABLES,	  /* a launcher does not pass the job's on; `name` is a hint */
	ISSUE_REPLACES_ALLOCATOR, /* a program sets that variable itself; the same */
	ISSUE_SKIPPED,		  /* something that was not followed, which is no finding */
	ISSUE_REJECTED,		  /* sbatch does not take the script, for the reason in `text` */
	/* Mistakes. `text` says what is wrong, and `name` is a hint or NULL. */
	ISSUE_SYNTAX,
	ISSUE_CONTINUATION,
	ISSUE_DIRECTIVE,
	ISSUE_LINE_ENDS,
	ISSUE_MISSPELT,
	ISSUE_MISSING,
	ISSUE_BROKEN_FILE,
	ISSUE_PYTHONPATH,
	ISSUE_ARGUMENTS,
	ISSUE_NODE_LIST,
	ISSUE_NOT_EXECUTABLE,
	ISSUE_EXIT,
	ISSUE_ARRAY,
	ISSUE_NO_WAIT,
	ISSUE_LATE_TRAP,
	ISSUE_TIME_LIMIT,
	ISSUE_KIND_COUNT
};

/* Anything else that is worth a rule's attention. */
struct script_issue {
	enum issue_kind kind;
	struct place place;
	const char *name, *text;
	struct script_issue *next;
};

/* A --train-config file that was read. */
struct config {
	const char *path; /* NULL on a node, which gets the figures of all the files as one */
	bool own_sizes;	  /* it sets parallel sizes, so its dp may not be the job's */
	struct value figures[FIGURE_COUNT];
	struct config *next;
};

/* Three lists, each in the order of reading. Zero it to start and script_facts_free() it to end. */
struct script_facts {
	struct command *commands, *last_command;
	struct script_issue *issues, *last_issue;
	struct config *configs, *last_config;
	struct arena arena; /* for the lists and their strings */
};

/* Each adds a copy of the struct, unless memory ran out. Its strings must be in the arena. */
void script_facts_add_command(struct script_facts *reading, const struct command *command);
void script_facts_add_issue(struct script_facts *reading, const struct script_issue *issue);
void script_facts_add_config(struct script_facts *reading, const struct config *config);

void script_facts_write(const struct script_facts *reading, struct text *out);

/* Adds what TEXT holds, as far as it makes sense. */
void script_facts_parse(struct span text, struct script_facts *reading);

void script_facts_free(struct script_facts *reading);
