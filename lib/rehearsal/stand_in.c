/* SPDX-License-Identifier: Apache-2.0 */
#include "rehearsal/stand_in.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "rehearsal/hostlist.h"

#define SLEEPS_SKIPPED_MAX 20
#define NAP_US 20000

static const char *argument_with(char **argv, const char *prefix)
{
	while (*++argv)
		if (after_prefix(*argv, prefix))
			return *argv;
	return NULL;
}

static void guess_about(enum guess guess, const char *program, const char *what)
{
	char text[256];

	snprintf(text, sizeof(text), "%s %s", basename(program), what);
	kit_guess(guess, text);
}

/* Runs the program that this one stands in for. */
static int run_real(char **argv)
{
	char self[PATH_MAX] = "", *real;
	const char *name = realpath("/proc/self/exe", self) ? basename(self) : self;
	const char *slash = name > self + 1 ? memrchr(self, '/', (size_t)(name - self) - 1) : NULL;

	if (slash &&
	    asprintf(&real, "%.*s/" REAL_PREFIX "%s", (int)(slash - self), self, slash + 1) >= 0)
		execv(real, argv);
	kit_stop(EVENT_STOPPED, "%s does not start in a rehearsal: %s", name, strerror(errno));
}

static int stop_here(const struct job *job, int argc, char **argv)
{
	(void)job, (void)argc;
	kit_stop(EVENT_STOPPED, "%s can't be rehearsed", basename(argv[0]));
}

static int do_nothing(const struct job *job, int argc, char **argv)
{
	(void)job, (void)argc, (void)argv;
	return 0;
}

static int have_no_answer(const struct job *job, int argc, char **argv)
{
	(void)job, (void)argc;
	guess_about(GUESS_SHELL, argv[0], "has no controller to ask");
	return 0;
}

static int sbatch(const struct job *job, int argc, char **argv)
{
	(void)job, (void)argc;
	guess_about(GUESS_FILES, argv[0], "submitted nothing");
	puts(argument_with(argv, "--parsable") ? "2" : "Submitted batch job 2");
	return 0;
}

static int scontrol(const struct job *job, int argc, char **argv)
{
	const char *list = argc > 3 ? argv[3] : getenv("SLURM_JOB_NODELIST");
	struct text names = { 0 }, out = { 0 };
	bool is_valid;

	if (argc > 1 && (after_prefix(argv[1], "requeue") || streq(argv[1], "update")))
		return 0;
	if (argc < 3 || !streq(argv[1], "show") ||
	    !(after_prefix(argv[2], "hostn") || streq(argv[2], "hostlist")))
		return have_no_answer(job, argc, argv);
	is_valid = hostlist_expand(span_of(list), COUNT_MAX >> 10, &names);
	hostlist_compress(span_of(text_string(&names)), &out);
	if (!is_valid)
		fprintf(stderr, "Invalid hostlist: %s\n", list ? list : "");
	else if (streq(argv[2], "hostlist"))
		puts(text_string(&out));
	else
		fputs(text_string(&names), stdout);
	text_free(&names);
	text_free(&out);
	return !is_valid;
}

/* The real one leaves out the loopback interface, which is all that there is. */
static int hostname(const struct job *job, int argc, char **argv)
{
	(void)argc;
	if (argument_with(argv, "-i") || argument_with(argv, "-I") || argument_with(argv, "--ip") ||
	    argument_with(argv, "--all-ip")) {
		puts(NODE_ADDRESS);
		return 0;
	}
	if (!job->has_real_names)
		kit_guess(GUESS_MACHINE, "the node's name is made up");
	puts(job->first_node);
	return 0;
}

/* Only the count of the GPUs is known. */
static int nvidia_smi(const struct job *job, int argc, char **argv)
{
	const char *query = argument_with(argv, "--query-gpu=");
	const char *format = argument_with(argv, "--format");
	const bool lists = argument_with(argv, "-L") || argument_with(argv, "--list-gpus");
	struct span rest, field;

	(void)argc;
	if (!query && !lists)
		guess_about(GUESS_MACHINE, argv[0], "has no GPU to ask");
	if (query && !(format && strstr(format, "noheader")))
		puts(strchr(query, '=') + 1);
	for (uint64_t id = 0; id < job->gpus && lists; id++)
		printf("GPU %" PRIu64 ": NVIDIA GPU (UUID: GPU-%" PRIu64 ")\n", id, id);
	for (uint64_t id = 0; id < job->gpus && query; id++) {
		for (rest = span_of(strchr(query, '=') + 1); span_next(&rest, ',', &field);) {
			if (span_is(field, "index") || span_is(field, "count")) {
				printf("%" PRIu64, span_is(field, "index") ? id : job->gpus);
			} else if (span_is(field, "name") || span_is(field, "gpu_name")) {
				fputs("NVIDIA GPU", stdout);
			} else {
				guess_about(GUESS_SHELL, argv[0], "has no GPU to ask");
				fputs("[N/A]", stdout);
			}
			fputs(rest.at ? ", " : "\n", stdout);
		}
	}
	return 0;
}

static bool proc_file(long pid, const char *name, struct text *out)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%ld/%s", pid, name);
	text_free(out);
	return file_read(path, 1 << 16, out, NULL) == 0;
}

/* True if every other process of the job is an ancestor that waits for its child. */
static bool is_alone(void)
{
	DIR *list = opendir("/proc");
	struct text text = { 0 };
	long others = -2; /* the init and this one don't count */
	const char *parent;

	for (const struct dirent *each; list && (each = readdir(list));)
		others += strtol(each->d_name, NULL, 10) > 0;
	if (list)
		closedir(list);
	for (long pid = getppid(); pid > 1; others--) {
		if (!proc_file(pid, "wchan", &text) || !strstr(text_string(&text), "do_wait") ||
		    !proc_file(pid, "status", &text) ||
		    !(parent = strstr(text_string(&text), "\nPPid:")))
			break;
		pid = strtol(parent + strlen("\nPPid:"), NULL, 10);
	}
	text_free(&text);
	return others == 0;
}

/* A sleep that nothing else could use is cut short. One beside a server or a watchdog is not. */
static int sleep_if_needed(const struct job *job, int argc, char **argv)
{
	char *unit = NULL;
	double seconds = argc == 2 ? strtod(argv[1], &unit) : 0;
	const int64_t start = monotonic_us();

	(void)job;
	if (!unit || !(seconds >= 1) || (*unit && (unit[1] || !strchr("smhd", *unit))))
		return run_real(argv);
	seconds *= *unit == 'm' ? 60 : *unit == 'h' ? 3600 : *unit == 'd' ? 86400 : 1;
	while ((double)(monotonic_us() - start) < seconds * 1e6) {
		usleep(NAP_US);
		if (!is_alone())
			continue;
		if (kit_count(KIT_LIVE "/sleeps") >= SLEEPS_SKIPPED_MAX)
			kit_stop(EVENT_STOPPED,
				 "the script keeps sleeping, for something from outside");
		break;
	}
	return 0;
}

/* An image has its own Python, which the view doesn't reach. A mount fails under --writable. */
static int apptainer(const struct job *job, int argc, char **argv)
{
	static char mounts[] = "--bind=" KIT "," KIT "/share/apptainer-env.sh"
			       ":/.singularity.d/env/99-zz-rehearsal.sh";
	static char **words;
	int at = 1;

	(void)job;
	while (at < argc && argv[at][0] == '-')
		at++;
	if (!streq(argv[at], "exec") && !streq(argv[at], "run"))
		return run_real(argv);
	for (int i = at; i < argc; i++)
		if (streq(argv[i], "--writable") || streq(argv[i], "-w"))
			return run_real(argv);
	if (!(words = calloc((size_t)argc + 2, sizeof(*words))))
		return EXIT_FAILURE;
	for (int i = 0; i < argc; i++)
		words[i + (i > at)] = argv[i];
	words[at + 1] = mounts;
	return run_real(words);
}

const struct stand_in stand_ins[] = {
	{ "srun", stand_in_srun, ON_EVERY_NODE },
	{ "scontrol", scontrol, ON_EVERY_NODE },
	{ "sbatch", sbatch, ON_EVERY_NODE },
	{ "scancel", do_nothing, ON_EVERY_NODE },
	{ "squeue", have_no_answer, ON_EVERY_NODE },
	{ "sinfo", have_no_answer, ON_EVERY_NODE },
	{ "sacct", have_no_answer, ON_EVERY_NODE },
	{ "sacctmgr", have_no_answer },
	{ "sstat", have_no_answer },
	{ "salloc", stop_here },
	{ "sbcast", stop_here, ON_EVERY_NODE },
	{ "nvidia-smi", nvidia_smi, ON_GPU_NODES },
	{ "hostname", hostname },
	{ "sleep", sleep_if_needed },
	{ "apptainer", apptainer },
	{ "singularity", apptainer },
	{ "ssh", stop_here },
	{ "scp", stop_here },
	{ "pdsh", stop_here },
	{ "mpirun", stop_here },
	{ "mpiexec", stop_here },
	{ "curl", stop_here },
	{ "wget", stop_here },
	{ "docker", stop_here },
	{ "podman", stop_here },
	{ "enroot", stop_here },
	{ "shifter", stop_here },
	{ "ray", stop_here },
	{ 0 },
};

const struct stand_in *stand_in_find(const char *name)
{
	const struct stand_in *row = stand_ins;

	while (row->name && !streq(row->name, name))
		row++;
	return row->name ? row : NULL;
}
