/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What happened in a rehearsal, in order. The sandbox, its stand-ins, bash and Python each write
 * their events as named records. The job can write them too, so they prove nothing to the site.
 */
#pragma once

#include "base/arena.h"
#include "model/figures.h"

enum event_kind {
	EVENT_AT,      /* the script is at `script_line`, whose command is `text` */
	EVENT_OUTPUT,  /* `text` is some of the job's output */
	EVENT_SHARED,  /* under `path`, a node sees the same files as this machine */
	EVENT_GUESS,   /* a node may have answered otherwise; not so if `path` is a shared one */
	EVENT_SETUP,   /* `text` is a source, module, conda or cd that failed */
	EVENT_LAUNCH,  /* `text` is a Python's command line, as shell code with no variable in it */
	EVENT_PYTORCH, /* release `text`, in the environment at `path`, is for the CPU alone */
	EVENT_WORLD,   /* the program is rank 0 of `number` */
	EVENT_DEATH,
	EVENT_REACHED, /* `text` names the point that a rehearsal aims for */
	EVENT_STOPPED, /* `text` names a limit, or what can't be rehearsed */
	EVENT_END,     /* the script exited with `number`, and `text` is its last output */
	EVENT_TROUBLE, /* `text` says why nothing was run */
	EVENT_KIND_COUNT
};

/* What a guess may have changed. Each casts doubt on fewer deaths than the one before it. */
enum guess {
	GUESS_SHELL,   /* the program's arguments and variables */
	GUESS_FILES,   /* the modules and files that there are */
	GUESS_PEERS,   /* what the other ranks have done */
	GUESS_MACHINE, /* what the program is told of the node */
};

enum death {
	DEATH_EXCEPTION,
	DEATH_USAGE,	  /* an argument parser gave up */
	DEATH_RENDEZVOUS, /* the ranks have no address to meet at */
	DEATH_PROGRAM,	  /* the program at `path`, or a bare name on PATH, can't be run */
};

struct event {
	enum event_kind kind;
	const char *text, *path;
	unsigned script_line;
	struct place place; /* in the program */
	uint64_t number;
	enum guess guess;

	enum death death;
	const char *types;  /* an exception's class and those that it derives from */
	const char *causes; /* the same, for the exceptions that led to it */
	bool is_raised;	    /* by a raise or assert statement */
	bool in_step;	    /* srun or a launcher started the process */
	bool in_system;	    /* the Python is this machine's own, and a node has another copy */

	struct event *next;
};

/* Zero it to start and rehearsal_free() it to end. With no events, there was no rehearsal. */
struct rehearsal {
	const char *script; /* its name, for places */
	struct event *events, *last;
	unsigned script_line; /* the latest that is known */
	const char *command;  /* on that line; may be NULL */
	uint64_t elapsed_ms;
	struct arena arena;
};

void event_write(const struct event *event, struct text *out);

/* Takes the next event off REST, with its strings in ARENA. `text` is never NULL. */
bool event_next(struct span *rest, struct event *event, struct arena *arena);

/* Adds a copy of EVENT, whose strings must last as long as the rehearsal. */
void rehearsal_add(struct rehearsal *rehearsal, const struct event *event);

/* The last event of this kind, or NULL. */
const struct event *rehearsal_find(const struct rehearsal *rehearsal, enum event_kind kind);

void rehearsal_free(struct rehearsal *rehearsal);

/*
 * The sandbox is run as: sandbox FIELDS [NAME=VALUE]... -- [SCRIPT [ARGUMENT]...]
 *
 * FIELDS is a key=value list for this struct. Each NAME is a resource of the request, or a variable
 * that trainrig exports. It prints events.
 */
#define SANDBOX_PROGRAM PKGLIBEXECDIR "/sandbox"

struct sandbox_call {
	uint64_t timeout_ms, memory;
	uint64_t site_per_node; /* the policy's gpus_per_node */
	unsigned cc;		/* the policy's gpu_cc */
	uint64_t world;		/* as the verdict has it */
	bool asks_slurm;	/* for the partition's nodes */
	bool has_rendezvous;	/* by --train-rendezvous */
	bool is_verbose;	/* all of the job's output is wanted */
};

extern const struct field sandbox_call_fields[];
