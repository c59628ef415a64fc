/* SPDX-License-Identifier: Apache-2.0 */
/* Everything that a verdict rests on. A front end gathers it, and evaluate() only reads it. */
#pragma once

#include <sys/types.h>

#include "model/exit_facts.h"
#include "model/gpu_features.h"
#include "model/gpu_report.h"
#include "model/network.h"
#include "model/options.h"
#include "model/rehearsal.h"
#include "model/resources.h"
#include "model/script_facts.h"

enum stage {
	STAGE_SUBMIT,	  /* in sbatch, srun or salloc, or `trainrig check` in their place */
	STAGE_CONTROLLER, /* in slurmctld's filter */
	STAGE_PLAN,	  /* `trainrig plan`: the layout is still to be chosen */
	STAGE_PROLOG,	  /* as root, before the job starts. A refusal here drains the node */
	STAGE_STEP,	  /* in slurmstepd, once for each node of a step */
	STAGE_TASK,	  /* in a task's own process, perhaps in a container. Nothing refuses */
	STAGE_INSPECT,	  /* `trainrig gpu`: a node, and no job */
	STAGE_EXIT,	  /* after a task or a step has failed. Nothing refuses */
	STAGE_EPILOG,	  /* as root, after the job. Nothing refuses */
};

/* Sets of stages are bit masks. */
#define STAGE(name) BIT(STAGE_##name)
#define QUEUE_STAGES (STAGE(SUBMIT) | STAGE(CONTROLLER) | STAGE(PLAN))
#define JOB_STAGES (STAGE(SUBMIT) | STAGE(CONTROLLER) | STAGE(STEP))
#define END_STAGES (STAGE(EXIT) | STAGE(EPILOG))

struct user {
	bool known;
	uid_t uid;
	char name[100]; /* empty if it was not looked up, or could not be found */
};

/* What Slurm itself told this node of the job, which no user can change. 0 and NULL are unknown. */
struct allocation {
	const char *node;
	const char *partition, *account;
	uint64_t nodes;
	uint64_t node_gpus; /* the job's, on this node */
	const char *qos;
	const char *policy; /* the hash of the one that the job started under */
};

/* This node's GPUs, as far as they are the job's. */
struct gpu_facts {
	const struct gpu_report *report; /* NULL if nothing was checked */
	bool shared;			 /* other jobs may be using them too */
	bool none;			 /* the job has none here */
	bool locking_limited;		 /* the tasks can lock only `lockable` bytes */
	uint64_t lockable;
	bool drain_withheld; /* too many other nodes are drained, or may be */
};

struct task {
	const char *first_node; /* of its step; NULL if unknown */
	uint32_t step_id;
	uint64_t count;		/* in the whole step */
	const char *shell_code; /* its command line and the scripts that this names; may be NULL */
	const char *records;	/* the node's own directory for failures; NULL if it has none */
};

/* What a task found of the hook and of the directory for its files. Each string may be NULL. */
struct hook_facts {
	bool is_hidden;		/* a container hides trainrig's installed files */
	const char *copy;	/* where the hook then is */
	const char *copy_error; /* or why there is no such copy */
	const char *dir_error;	/* why the directory can't be written */
	bool dir_is_inside;	/* the task's container has a directory of its own at that path */
};

/* Zero it to start and facts_free() it to end. */
struct facts {
	enum stage stage;
	uint32_t job_id; /* 0 before there is one */
	bool is_step;	 /* an srun inside a job that has been judged itself */
	bool decided; /* the options are those that the job started with, or a node will decide */
	const char *caveat; /* why nothing may be refused, or NULL */
	uint64_t step_gpus; /* the step's, on this node; 0 if unknown */
	struct user user;
	char *const *env;    /* may be NULL */
	const char *workdir; /* where it was submitted; may be NULL */

	struct request request;
	struct options options;
	/* For a later component of a heterogeneous job with other options: whose the tasks get. */
	const char *winning_component;
	bool unseen_header; /* the job counts as heterogeneous only because its script could not be
			       seen */
	struct script_facts script;
	struct rehearsal rehearsal;
	uint64_t gpu_memory;   /* from --gpu-memory, in place of the policy's; else 0 */
	unsigned gpu_features; /* that its trainers use: a set of BIT(enum gpu_feature) */

	struct allocation allocation;
	struct gpu_facts gpus;
	struct task task;
	struct hook_facts hook;
	struct exit_facts exit_facts;
	const struct net_facts *net; /* NULL if nothing was looked at */
};

static inline bool facts_on_node(const struct facts *facts)
{
	return !(BIT(facts->stage) & QUEUE_STAGES);
}

/* True if CONFIG's batch is spread over a dp that the job's options don't give. */
bool facts_lack_sizes_for(const struct facts *facts, const struct config *config);

/* The figures of the job's --train-config files. A later file's replace an earlier one's. */
void facts_config_figures(const struct facts *facts, struct value out[static FIGURE_COUNT]);

/* The figures that the job declares: its options, and where they are silent, those files. */
void facts_declared_figures(const struct facts *facts, struct value out[static FIGURE_COUNT]);

/* True if the job declares a parallel size, a world or a batch figure. */
bool facts_declare_layout(const struct facts *facts);

void facts_free(struct facts *facts);
