/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Walks one command through srun, shells, wrappers and launchers to the program that trains. It
 * names no launcher or trainer: those are in ../programs.
 */
#pragma once

#include "readers/script.h"
#include "readers/script/generated_files.h"
#include "readers/script/srun.h"

#define FILES_MAX 64
#define LEVELS_MAX 16

/* A line's number holds the index of its file above this many bits. */
#define LINE_BITS 24

/* The value of SLURM_JOB_NODELIST: one unknown word, which can still be told from a host's name. */
#define NODE_LIST UNKNOWN_WORD UNKNOWN_WORD

/* Whose GPUs a program gets if it takes them from a pool. */
enum pool { POOL_NONE, POOL_OF_THIS_JOB, POOL_OF_OTHERS };

/* What has been seen, and may turn out to be a mistake. A line is 0 for none. */
struct candidates {
	const char *message, *hint; /* about a variable that nothing sets */
	unsigned variable_line, name_searches;
	bool ends_shell;	  /* by set -u */
	unsigned blank_line;	  /* a command there ends in a backslash and a blank */
	unsigned background_line; /* work was started there, and nothing has waited since */
	unsigned foreground_line; /* the last work to be started was waited for there */
	unsigned trap_line;	  /* of the trap for the job's --signal */
	bool has_trap;
};

/* Where the reader stands in one job. */
struct script_state {
	const struct script_job *script;
	struct span text; /* of the job's own script */
	struct script_facts *out;
	struct arena arena; /* for what no fact refers to */

	/* The job. */
	struct step job;	 /* what a bare srun gets */
	const char *directory;	 /* where it starts, or NULL */
	bool heterogeneous;	 /* by its header, which sbatch shows a component at a time */
	bool hidden_environment; /* it may not get the submitter's */
	bool guesses;		 /* this reading takes unset variables for empty */
	bool could_guess;	 /* such a reading would tell more */

	/* The present command. All of this is put back after it. */
	struct step step;
	bool contained;			   /* its paths may be those of a container */
	bool shares_directory;		   /* which has the working directory at the same path */
	bool is_wrapped;		   /* by a program that trainrig doesn't know */
	bool has_unknown_option;	   /* of srun's */
	const struct launch *outer_launch; /* of a wrapper that starts the ranks */
	const char *program;		   /* as the script spells it */

	/* What the commands before it may have done. */
	struct generated_files generated;
	bool may_have_written;	 /* any file */
	bool may_have_made_code; /* scripts, programs and images too */
	bool made_directories, changed_modes;
	bool has_loaded;	   /* a module or a profile, which sets variables of its own */
	bool has_background_steps; /* that may still run */
	bool has_submitted;	   /* another job */
	enum pool pool;
	const char *python; /* the environment that was activated, or NULL */
	unsigned path_line; /* at which PATH had last been assigned by then */
	unsigned workers;   /* commands that may use the job's GPUs */
	unsigned trainers;
	struct candidates candidates;

	/* The reader's own bookkeeping. */
	struct shell_file files[FILES_MAX]; /* scripts; the job's own is the first */
	unsigned file_count, opened, levels, searches;
	unsigned noted;		 /* commands and variables, so far */
	unsigned alloc_lines[3]; /* of the assignments last noted */
	struct step_value value; /* of the variable of Slurm's that was asked for last */
};

/* One command that is being read. */
struct command_context {
	struct script_state *state;
	struct shell *shell;
	const struct shell_command *command; /* NULL for a builtin's effect */
};

/* walk.c. Notes what the command, whose program and arguments are WORDS, launches and trains. */
void walk_command(const struct command_context *context, struct words words);

/* context.c: what a command can see, and how it reports. */

/* For the strings of facts. */
static inline struct arena *walk_arena(const struct command_context *context)
{
	return &context->state->out->arena;
}

struct place walk_place(const struct script_state *state, unsigned line);

/* Counts a fact against the limit, and returns false past it. */
bool walk_has_room(struct script_state *state, unsigned line);

/* Notes something at LINE. NAME and TEXT must be constant, or in walk_arena(). */
void walk_note(struct script_state *state, enum issue_kind kind, unsigned line, const char *name,
	       const char *text);

/* Notes a mistake at the present line, if the script is sure to get there. HINT may be NULL. */
void walk_report(const struct command_context *context, enum issue_kind kind, const char *hint,
		 const char *format, ...) PRINTF_LIKE(4, 5);

/* What the command's environment holds for NAME, holes and all, or NULL. */
const char *walk_getenv(const struct command_context *context, const char *name);

/* The same, if the script itself sets NAME and its value is known. */
const char *walk_own(const struct command_context *context, const char *name);

/* True if the script may set NAME, or the submitter has it. */
bool walk_may_have(const struct command_context *context, const char *name);

/* False if something out of sight may have set variables for the command. */
bool walk_sees_all_variables(const struct command_context *context);

/* Notes the allocator settings that the script has made since this was last called. */
void walk_note_allocator(const struct command_context *context);

/* For a wrapper that may not pass the environment on. */
void walk_forget_variables(const struct command_context *context);

/* True if the script changes a variable from which srun and Lightning take the job's size. */
bool walk_resizes_job(const struct command_context *context);

/* The variable by which the script picks GPUs: CUDA_VISIBLE_DEVICES, unless it sets one of AMD's.
 */
const char *walk_device_variable(const struct command_context *context);

bool walk_picks_gpus(const struct command_context *context);

/* How many GPUs a program here sees, or 0. */
uint64_t walk_visible_gpus(const struct command_context *context);
