/* SPDX-License-Identifier: Apache-2.0 */
/* What is known once a task has failed or a job has ended: the kernel's lines, and the failures. */
#pragma once

#include "model/gpu_report.h"
#include "model/progress.h"

#define XIDS_MAX 128
#define KILLS_MAX 64

/* An error that the driver of a GPU, or of an NVLink switch, wrote to the kernel log. */
struct xid {
	char bus[24]; /* a PCI address without its function: 0000:4b:00 */
	unsigned number;
	unsigned cause;	  /* the earlier Xid that its line names, or 0 */
	bool is_switch;	  /* an SXid, whose numbers are their own. Only fatal ones are listed */
	bool is_nonfatal; /* by the word of its line */
	uint64_t first_us, last_us; /* since the boot */
};

/* A process that the kernel killed for want of memory. */
struct oom_kill {
	uint64_t pid, uid;
	char cgroup[256]; /* empty if the kernel did not say */
};

/* Part of the kernel log. Each Xid is listed once, however often it came. */
struct kernel_events {
	struct xid xids[XIDS_MAX];
	struct oom_kill kills[KILLS_MAX];
	size_t xid_count, kill_count;
};

enum failure_kind {
	FAILURE_EXCEPTION,
	FAILURE_LOST_PEER, /* an exception that says only that another rank is gone or late */
	FAILURE_SIGNAL,	   /* `number` is the signal */
	FAILURE_STATUS,	   /* `number` is the exit status */
	FAILURE_OOM_KILL,  /* no failure of its own: the kernel killed process `pid` on `node` */
	FAILURE_CANCEL,	   /* none either: Slurm told the step to stop */
};

/* Who saw it. */
enum reporter {
	BY_SELF,     /* the Python that failed */
	BY_CHILD,    /* the same, but a rank started it, and may have expected it to fail */
	BY_LAUNCHER, /* the Python that started the process */
	BY_SLURM,    /* slurmstepd, of a whole task */
};

/* What the Python that reports it was, and so whether a script is likely to go on without it. */
enum role {
	ROLE_RANK,   /* it has trained, is one of a world, or is a launcher */
	ROLE_SCRIPT, /* any other file or module */
	ROLE_INLINE, /* python -c, which scripts use to test for things */
};

/* The figures of PyTorch's out-of-memory error, in bytes. */
struct gpu_shortage {
	uint64_t asked; /* 0 for any other error */
	uint64_t gpu, capacity, free;
	uint64_t held;	      /* by tensors */
	uint64_t unused;      /* reserved by PyTorch, and not held */
	bool expandable;      /* its segments already are */
	const char *snapshot; /* its path, or NULL */
};

/* One process's end. The hook writes most of them, so any string may be NULL, or hold anything. */
struct failure {
	enum failure_kind kind;
	enum reporter reported_by;
	uint64_t time_ms; /* by its node's clock */
	const char *node;
	unsigned local_task; /* with `node`, this names its task */
	bool has_rank;
	unsigned rank;	/* for BY_SLURM, the task's number in its step */
	unsigned world; /* 0 if unknown */
	unsigned pid;	/* for a data loader's dead worker, that worker's */
	unsigned number;
	const char *exception; /* its type and the start of its text */
	const char *file, *function;
	unsigned line;
	struct gpu_shortage shortage;
	enum role role;
	unsigned reporter_pid;
};

/* The kind of a failure's record, and its fields, which the hook writes by the same names. */
#define FAILURE_RECORD "failure"
extern const struct field failure_fields[];

/* Zeroes where nothing is known. */
struct exit_facts {
	const struct gpu_report *before;    /* the job's GPUs when it began */
	const struct kernel_events *kernel; /* since then */

	const struct failure *failures; /* of one step, on all its nodes, in no order */
	size_t failure_count;
	const char *flight_prefix; /* of the flight recorder's dumps */
	size_t flight_dumps;

	const struct roll *roll; /* where the step's ranks are, or last were; may be NULL */
	bool is_running;	 /* the step has not ended */
};
