/* SPDX-License-Identifier: Apache-2.0 */
/* The sandbox program: it puts what a node has into the view, and starts the script as slurmd does.
 */
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/keyval.h"
#include "base/record.h"
#include "rehearsal/hostlist.h"
#include "rehearsal/sandbox.h"
#include "rehearsal/stand_in.h"
#include "slurm/directives.h"
#include "submit/gather.h"

#define SHARE PKGDATADIR "/rehearsal"
#define DRIVER_NAME "libcuda.so.1"
#define DRIVER PKGLIBDIR "/stop_driver.so"
#define SPOOL "/var/spool/slurmd/job00001"
#define SPOOLED SPOOL "/slurm_script"
#define WATCH KIT "/share/watch.bash"
#define SCRIPT_MAX ((size_t)64 << 20)

struct batch {
	struct sandbox_call call;
	struct request request;
	struct env_changes exports;
	char **words; /* the script and its arguments */
	struct job job;
	char directory[PATH_MAX], host[HOST_NAME_MAX + 1];
	const char *interpreter, *option; /* of the #! line; the option may be NULL */
	struct arena arena;
};

static const char *substitute(const char *name, mode_t mode)
{
	if (after_prefix(name, "libcuda.so") && !S_ISDIR(mode))
		return DRIVER;
	if (S_ISREG(mode) && mode & 0111 && stand_in_find(name))
		return STAND_IN_PROGRAM;
	/* Each MPI has its own name for the program that these two link to. */
	if (S_ISLNK(mode) && (streq(name, "mpirun") || streq(name, "mpiexec")))
		return STAND_IN_PROGRAM;
	return NULL;
}

static void tell_shared(const char *path)
{
	char real[PATH_MAX];

	if (!path || strlen(path) < 2)
		return;
	event_print(&(struct event){ EVENT_SHARED, .path = path });
	if (realpath(path, real) && !streq(real, path) && real[1])
		event_print(&(struct event){ EVENT_SHARED, .path = real });
}

/* A job can't work unless its nodes have its directory and its owner's home. */
static void tell_what_is_shared(const struct batch *batch)
{
	static const char *const types[] = { "nfs",    "nfs4",	"lustre", "gpfs", "beegfs",
					     "wekafs", "panfs", "ceph",	  NULL };
	FILE *mounts = setmntent("/proc/self/mounts", "r");

	tell_shared(batch->directory);
	tell_shared(getenv("HOME"));
	event_print(&(struct event){ EVENT_SHARED, .path = SPOOL });
	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (parse_choice(span_of(mount->mnt_type), types, NULL) >= 0 && mount->mnt_dir[1])
			event_print(&(struct event){ EVENT_SHARED, .path = mount->mnt_dir });
	if (mounts)
		endmntent(mounts);
}

static bool is_bash(const struct batch *batch)
{
	char real[PATH_MAX];

	if (streq(basename(batch->interpreter), "env"))
		return batch->option &&
		       (streq(batch->option, "bash") || after_prefix(batch->option, "-S bash"));
	return realpath(batch->interpreter, real) && streq(basename(real), "bash");
}

/* True for comments and one command with no variable in it, where no watch would see anything. */
static bool is_plain(struct span body)
{
	unsigned commands = 0;
	struct span line;

	while (span_next(&body, '\n', &line)) {
		if (!line.length || *line.at == '#')
			continue;
		for (const char *c = "$`;&|"; *c; c++)
			if (memchr(line.at, *c, line.length))
				return false;
		commands += line.at[line.length - 1] != '\\';
	}
	return commands < 2;
}

/* A login shell's profile may replace BASH_ENV, so the watch takes the place of the #! line. */
static void spool_script(struct batch *batch)
{
	const char *wrap = batch->request.value[RESOURCE_WRAP], *name = batch->words[0];
	struct text script = { 0 }, copy = { 0 };
	struct span line, body, program, option;
	char path[PATH_MAX];
	struct error error;

	if (wrap)
		text_printf(&script, "#!/bin/sh\n%s\n", wrap);
	else if (file_read(sbatch_find_script(name, path) ? path : name, SCRIPT_MAX, &script,
			   &error) < 0)
		event_exit(EVENT_TROUBLE, "%s", error.text);
	line = (struct span){ text_string(&script), strcspn(text_string(&script), "\n") };
	body = (struct span){ line.at + line.length, script.length - line.length };
	if (!span_skip(&line, "#!"))
		event_exit(EVENT_TROUBLE, "sbatch takes no script that doesn't start with #!");
	if (memmem(script.data, script.length, "\r\n", 2))
		event_exit(EVENT_TROUBLE, "sbatch takes no script with DOS line breaks");
	span_split(span_trim(line), ' ', &program, &option);
	batch->interpreter = arena_copy(&batch->arena, program);
	batch->option = nonempty(arena_copy(&batch->arena, option));
	if (is_bash(batch))
		text_add(&copy, ". " WATCH);
	else
		text_printf(&copy, "#!%.*s", SPAN_ARGS(line));
	if (!is_bash(batch) && !is_plain(body) && !memmem(line.at, line.length, "python", 6))
		event_print(&(struct event){ EVENT_GUESS,
					     "only a bash script's commands are watched" });
	text_append(&copy, body.at, body.length);
	tree_graft_text(SPOOLED, (struct span){ copy.data, copy.length }, 0700);
	text_free(&script);
	text_free(&copy);
}

static void add_hosts(const struct job *job)
{
	struct text names = { 0 }, hosts = { 0 };
	struct span rest, name;

	hostlist_expand(span_of(job->node_list), job->nodes, &names);
	for (rest = span_of(text_string(&names)); span_next(&rest, '\n', &name) && name.length;)
		text_printf(&hosts, NODE_ADDRESS " %.*s\n", SPAN_ARGS(name));
	file_read("/etc/hosts", SCRIPT_MAX, &hosts, NULL);
	tree_graft_text("/etc/hosts", (struct span){ hosts.data, hosts.length }, 0444);
	text_free(&names);
	text_free(&hosts);
}

static void furnish(struct batch *batch)
{
	const struct job *job = &batch->job;
	struct text record = { 0 };

	tree_graft(KIT "/share", SHARE);
	tree_graft(KIT "/python", PKGDATADIR "/python/trainrig");
	tree_graft(KIT "/site/sitecustomize.py", SHARE "/start.py");
	tree_graft_directory(KIT_LIVE);
	record_write_named("job", job_fields, job, &record);
	tree_graft_text(KIT_JOB, span_of(text_string(&record)), 0444);
	text_free(&record);
	for (const struct stand_in *row = stand_ins; row->name; row++)
		if (row->presence == ON_EVERY_NODE || (row->presence == ON_GPU_NODES && job->gpus))
			tree_graft(arena_printf(&batch->arena, "/usr/bin/%s", row->name),
				   STAND_IN_PROGRAM);
	/* The dynamic linker looks in the first on Debian, and in the second on RHEL. */
	if (job->gpus)
		tree_graft("/usr/lib/" DRIVER_NAME, DRIVER);
	if (job->gpus && access("/usr/lib64/libc.so.6", F_OK) == 0 &&
	    access("/usr/lib/libc.so.6", F_OK) < 0)
		tree_graft("/usr/lib64/" DRIVER_NAME, DRIVER);
	add_hosts(job);
	spool_script(batch);
}

/* Returns true if the job starts from a login shell's variables, as under --export=NONE. */
static bool export_variables(const struct batch *batch)
{
	const char *option = batch->request.value[RESOURCE_EXPORT];
	const bool logs_in = !job_export_only(option, false) && !streq(option, "NIL");
	const struct passwd *user = getpwuid(getuid());

	if (logs_in && user) {
		setenv("HOME", user->pw_dir, 0);
		setenv("USER", user->pw_name, 0);
		setenv("LOGNAME", user->pw_name, 0);
	}
	for (size_t i = 0; i < batch->exports.count; i++)
		setenv(batch->exports.items[i].name, batch->exports.items[i].value, 1);
	setenv("SLURM_SUBMIT_DIR", batch->directory, 1);
	setenv("SLURM_SUBMIT_HOST", batch->host, 1);
	setenv("SLURM_JOB_NAME", batch->words[0] ? basename(batch->words[0]) : "wrap", 1);
	job_export_batch(&batch->job, &batch->request);
	/* A library's report to its makers would count as a use of the network. */
	setenv("DO_NOT_TRACK", "1", 0);
	return logs_in;
}

static void start_script(void *data)
{
	struct batch *batch = data;
	const char *moved_to = batch->request.value[RESOURCE_CHDIR];
	const char **argv, **next;
	size_t count = 0;

	while (batch->words[count])
		count++;
	if (chdir(batch->directory) < 0 || (moved_to && chdir(moved_to) < 0))
		kit_stop(EVENT_STOPPED, "the job's directory is not here: %s", strerror(errno));
	if (!(next = argv = arena_take(&batch->arena, (count + 8) * sizeof(*argv))))
		kit_stop(EVENT_STOPPED, "memory ran out");
	if (export_variables(batch)) {
		*next++ = "/bin/bash";
		*next++ = "-lc";
		*next++ = "exec \"$0\" \"$@\"";
	}
	*next++ = batch->interpreter;
	if (batch->option)
		*next++ = batch->option;
	*next++ = SPOOLED;
	for (size_t i = 1; i < count; i++)
		*next++ = batch->words[i];
	execv(argv[0], (char *const *)argv);
	fprintf(stderr, "%s: %s\n", argv[0], strerror(errno));
}

static bool read_arguments(char **argv, struct batch *batch)
{
	if (!argv[1] ||
	    keyval_parse(span_of(argv[1]), ',', sandbox_call_fields, 0, &batch->call, NULL) < 0)
		return false;
	batch->words = gather_read_call(argv + 2, &batch->request, &batch->exports);
	return batch->words && (batch->words[0] || batch->request.value[RESOURCE_WRAP]);
}

int main(int argc, char **argv)
{
	static struct batch batch;
	struct sandbox sandbox = { &batch.call, .start = start_script, .job = &batch };
	struct rlimit size;

	if (argc < 2 || !read_arguments(argv, &batch)) {
		fputs("This program is part of 'trainrig rehearse'; use that.\n", stderr);
		return 2;
	}
	if (!getcwd(batch.directory, sizeof(batch.directory)) ||
	    gethostname(batch.host, sizeof(batch.host)) < 0)
		event_exit(EVENT_TROUBLE, "cannot name the working directory: %s", strerror(errno));
	if (getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur != RLIM_INFINITY)
		event_exit(EVENT_TROUBLE, "the view's sparse store needs 'ulimit -f unlimited'");
	tell_what_is_shared(&batch);
	batch.job = job_allocate(&batch.request, &batch.call, &batch.arena);
	sandbox.hostname = batch.job.first_node;
	sandbox.root = tree_open(substitute, SHARE "/start.pth");
	furnish(&batch);
	sandbox_run(&sandbox);
	return 0;
}
