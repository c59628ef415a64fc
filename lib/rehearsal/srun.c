/* SPDX-License-Identifier: Apache-2.0 */
/* The stand-in for srun: it starts the step's first task, with the variables of the whole step. */
#include "rehearsal/stand_in.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "engine/subjects.h"
#include "rehearsal/hostlist.h"
#include "slurm/job_size.h"
#include "slurm/sbatch.h"
#include "subjects/rendezvous/rendezvous.h"

#define LETTERS "+:A:B:C:c:D:d:Ee:G:I::i:J:K::k::L:lm:N:n:Oo:p:Qq:r:S:sT:t:uvW:w:Xx:Z"
#define ROWS_MAX 256

enum { PASSED_OVER = 0x100, CONTAINER, TRAIN, FIRST_RESOURCE };

/* srun's own options that change nothing for the first task. */
static const char *const valued[] = { "cpu-bind", "cpu_bind", "mem_bind",    "mpi",
				      "jobid",	  "wait",     "accel-bind",  "slurmd-debug",
				      "relative", "threads",  "msg-timeout", NULL };
static const char *const switches[] = { "exact",
					"kill-on-bad-exit",
					"label",
					"no-kill",
					"overlap",
					"oversubscribe",
					"preserve-env",
					"propagate",
					"pty",
					"quiet",
					"quit-on-interrupt",
					"resv-ports",
					"unbuffered",
					"verbose",
					"whole",
					"nice",
					"immediate",
					"disable-status",
					NULL };

struct srun {
	struct request request;
	uint64_t nodes, tasks, gpus;
	bool has_rendezvous;
};

static void list_options(struct option *next)
{
	const struct option_row *row;

	for (int id = 0; id < RESOURCE_COUNT; id++)
		*next++ = (struct option){ resource_table[id].name,
					   resource_table[id].argument ? required_argument
								       : optional_argument,
					   NULL, FIRST_RESOURCE + id };
	*next++ = (struct option){ "tasks-per-node", required_argument, NULL,
				   FIRST_RESOURCE + RESOURCE_NTASKS_PER_NODE };
	for (const char *const *name = sbatch_valued_options; *name; name++)
		*next++ = (struct option){ *name, required_argument, NULL,
					   after_prefix(*name, "container") ? CONTAINER
									    : PASSED_OVER };
	for (const char *const *name = valued; *name; name++)
		*next++ = (struct option){ *name, required_argument, NULL, PASSED_OVER };
	for (const char *const *name = switches; *name; name++)
		*next++ = (struct option){ *name, optional_argument, NULL, PASSED_OVER };
	for (size_t i = 0; (row = option_at(i)); i++)
		*next++ = (struct option){ row->name, option_has_arg(row), NULL, TRAIN };
}

static void read_options(int argc, char **argv, struct srun *step)
{
	static struct option options[ROWS_MAX];
	struct error error;
	int code, row;

	list_options(options);
	opterr = 0;
	while ((code = getopt_long(argc, argv, LETTERS, options, &row)) != -1) {
		for (int id = 0; id < RESOURCE_COUNT; id++)
			code = code == resource_table[id].letter ? FIRST_RESOURCE + id : code;
		if (code == CONTAINER || code == FIRST_RESOURCE + RESOURCE_CONTAINER ||
		    (code == '?' && strstr(argv[optind - 1], "container")))
			kit_stop(EVENT_STOPPED, "only a node can start srun's container");
		if (code == '?' || code == ':')
			kit_stop(EVENT_STOPPED, "srun %s can't be rehearsed",
				 QUOTE(argv[optind - 1]));
		if (code == TRAIN && streq(options[row].name, OPTION_RENDEZVOUS))
			step->has_rendezvous = true;
		else if (code == TRAIN)
			kit_guess(GUESS_SHELL, "srun's own --train options export nothing here");
		if (code >= FIRST_RESOURCE && request_set(&step->request, code - FIRST_RESOURCE,
							  optarg ? optarg : "", &error) < 0) {
			fprintf(stderr, "srun: error: --%s=%s: %s\n",
				resource_table[code - FIRST_RESOURCE].name, optarg, error.text);
			exit(EXIT_FAILURE);
		}
	}
	for (int i = optind; i < argc; i++)
		if (streq(argv[i], ":"))
			kit_stop(EVENT_STOPPED, "a heterogeneous step can't be rehearsed");
}

/* As in srun, an option counts before the job's variable for it. */
static void size_step(const struct job *job, struct srun *step)
{
	const struct request *request = &step->request;
	const struct job_size size = job_size_of(request, 0);
	const uint64_t per_node = request_count(request, RESOURCE_NTASKS_PER_NODE);
	const uint64_t per_task = size.per_task ? size.per_task : job->gpus_per_task;
	struct text names = { 0 };

	step->nodes = request_count(request, RESOURCE_NODES);
	if (!step->nodes)
		step->nodes = hostlist_expand(span_of(request->value[RESOURCE_NODELIST]),
					      job->nodes, &names);
	if (!step->nodes)
		step->nodes = job->nodes;
	step->tasks = request_count(request, RESOURCE_NTASKS);
	if (!step->tasks && (step->nodes != job->nodes || per_node) && getenv("SLURM_NTASKS") &&
	    job->tasks != step->nodes * per_node)
		kit_guess(GUESS_MACHINE, "Slurm's releases differ on this step's count of tasks");
	if (!step->tasks)
		step->tasks =
			per_node ? per_node * step->nodes : env_count(environ, "SLURM_NTASKS");
	if (!step->tasks)
		step->tasks = step->nodes;
	if (step->nodes > step->tasks)
		step->nodes = step->tasks;
	step->gpus = job->gpus;
	if (size.per_node && !size.per_task)
		step->gpus = size.per_node;
	else if (request_count(request, RESOURCE_GPUS))
		step->gpus = largest_share(request_count(request, RESOURCE_GPUS), step->nodes);
	if (per_task && !request->value[RESOURCE_GPU_BIND])
		step->gpus = per_task;
	if (request->value[RESOURCE_GPU_BIND] && !streq(request->value[RESOURCE_GPU_BIND], "none"))
		kit_guess(GUESS_MACHINE, "--gpu-bind depends on the node");
	text_free(&names);
}

static void export_step(const struct job *job, const struct srun *step, uint64_t id)
{
	const uint64_t here = largest_share(step->tasks, step->nodes);
	struct text names = { 0 }, list = { 0 }, ranks = { 0 };

	hostlist_expand(span_of(job->node_list), step->nodes, &names);
	hostlist_compress(span_of(text_string(&names)), &list);
	for (uint64_t rank = 0; rank < here && rank < 4096; rank++)
		text_printf(&ranks, "%s%" PRIu64, rank ? "," : "", rank);
	setenv("SLURM_GTIDS", text_string(&ranks), 1);
	setenv("SLURM_STEP_NODELIST", text_string(&list), 1);
	setenv("SLURM_LAUNCH_NODE_IPADDR", NODE_ADDRESS, 1);
	setenv("SLURM_SRUN_COMM_HOST", NODE_ADDRESS, 1);
	setenv("HOSTNAME", job->first_node, 1);
	setenv("TMPDIR", "/tmp", 0);
	setenv(ENV_STEP, "yes", 1);
	set_variable("SLURM_STEP_ID", "%" PRIu64, id);
	set_variable("SLURM_STEPID", "%" PRIu64, id);
	set_variable("SLURM_TASK_PID", "%d", getpid());
	set_variable("SLURM_NNODES", "%" PRIu64, step->nodes);
	set_variable("SLURM_STEP_NUM_NODES", "%" PRIu64, step->nodes);
	set_variable("SLURM_NTASKS", "%" PRIu64, step->tasks);
	set_variable("SLURM_NPROCS", "%" PRIu64, step->tasks);
	set_variable("SLURM_STEP_NUM_TASKS", "%" PRIu64, step->tasks);
	job_export_spread("SLURM_TASKS_PER_NODE", step->tasks, step->nodes);
	job_export_spread("SLURM_STEP_TASKS_PER_NODE", step->tasks, step->nodes);
	job_export_gpus("SLURM_STEP_GPUS", step->gpus < job->gpus ? step->gpus : job->gpus);
	if (step->request.value[RESOURCE_CPUS_PER_TASK])
		setenv("SLURM_CPUS_PER_TASK", step->request.value[RESOURCE_CPUS_PER_TASK], 1);
	if (step->request.value[RESOURCE_NTASKS_PER_NODE])
		setenv("SLURM_NTASKS_PER_NODE", step->request.value[RESOURCE_NTASKS_PER_NODE], 1);
	if (step->has_rendezvous)
		job_export_rendezvous(job, step->tasks);
	text_free(&names);
	text_free(&list);
	text_free(&ranks);
}

/* Slurm looks for the program on the task's PATH, and then in the working directory. */
static _Noreturn void start_task(const struct job *job, const struct srun *step, char **command)
{
	const char *export = step->request.value[RESOURCE_EXPORT];
	const char *directory = step->request.value[RESOURCE_CHDIR];
	const bool keeps_all = job_export_only(export ? export : getenv("SLURM_EXPORT_ENV"), true);
	struct text text = { 0 };
	int cause;

	export_step(job, step, kit_count(KIT_LIVE "/steps"));
	if (!keeps_all)
		kit_guess(GUESS_SHELL,
			  "a node may add to the variables that srun's --export leaves");
	if (directory && chdir(directory) < 0)
		kit_guess(GUESS_SHELL, "srun's --chdir failed");
	execvp(command[0], command);
	cause = errno;
	execv(command[0], command);
	text_printf(&text, "%s: %s", command[0], strerror(cause));
	fprintf(stderr, "slurmstepd: error: execve(): %s\n", text_string(&text));
	kit_record((struct event){ EVENT_DEATH, text_string(&text), command[0],
				   .death = DEATH_PROGRAM, .in_step = true });
	_exit(cause);
}

int stand_in_srun(const struct job *job, int argc, char **argv)
{
	static struct srun step;
	int status = 0;
	pid_t task;

	step.has_rendezvous = job->has_rendezvous;
	read_options(argc, argv, &step);
	size_step(job, &step);
	if (optind == argc || step.nodes > job->nodes) {
		fprintf(stderr, "srun: error: %s\n",
			optind == argc ? "no command is given"
				       : "the step has more nodes than its job");
		return EXIT_FAILURE;
	}
	task = fork();
	if (task == 0)
		start_task(job, &step, argv + optind);
	if (task < 0 || waitpid(task, &status, 0) < 0)
		kit_stop(EVENT_STOPPED, "srun could not start its task: %s", strerror(errno));
	if (step.tasks > 1)
		kit_guess(GUESS_PEERS, "only the first task of an earlier step was run");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
