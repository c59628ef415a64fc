/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/fakes/machine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SETTINGS_MAX 128
#define STICK_MAX_S 60

/*
 * As `nvidia-smi -q` shows real cards, but for the numbers of NVLinks, h100-pcie, v100 and rtx5090,
 * which are from data sheets.
 */
static const struct model models[] = {
	{ "h100", "NVIDIA H100 80GB HBM3", 9, 0, 81559ULL << 20, 18, true, true, true },
	{ "h100-pcie", "NVIDIA H100 PCIe", 9, 0, 81559ULL << 20, 18, true, true },
	{ "h200", "NVIDIA H200", 9, 0, 143771ULL << 20, 18, true, true, true },
	{ "a100", "NVIDIA A100-SXM4-40GB", 8, 0, 40960ULL << 20, 12, true, true },
	{ "b200", "NVIDIA B200", 10, 0, 183359ULL << 20, 18, true, true, true },
	{ "gb200", "NVIDIA GB200", 10, 0, 189471ULL << 20, 18, true, true, true },
	{ "gb300", "NVIDIA GB300", 10, 3, 284208ULL << 20, 18, true, true, true },
	{ "v100", "Tesla V100-SXM2-32GB", 7, 0, 32768ULL << 20, 6, true },
	{ "t4", "Tesla T4", 7, 5, 15360ULL << 20, 0, true },
	{ "l40s", "NVIDIA L40S", 8, 9, 46068ULL << 20, 0, true },
	{ "rtx2080", "NVIDIA GeForce RTX 2080 SUPER", 7, 5, 8192ULL << 20, 1 },
	{ "rtx4090", "NVIDIA GeForce RTX 4090", 8, 9, 24564ULL << 20 },
	{ "rtx5090", "NVIDIA GeForce RTX 5090", 12, 0, 32607ULL << 20 },
};

static struct setting {
	int gpu, line;
	char key[64], value[64];
	enum { ALWAYS, UNCLAIMED, LOST } claim;
} settings[SETTINGS_MAX];
static size_t setting_count;
static char home[PATH_MAX / 2];
static const char *node;

static int open_beside(const char *name, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", home, name);
	return open(path, flags | O_CLOEXEC, 0666);
}

static void read_setting(char *line, int number)
{
	struct setting *setting = &settings[setting_count];
	char *value = line, *key = strsep(&value, "="), *colon = strchr(key, ':');

	if (!value || setting_count == SETTINGS_MAX)
		abort();
	if (colon) {
		*colon = '\0';
		if (strcmp(key, node) != 0)
			return;
		key = colon + 1;
	}
	*setting = (struct setting){ NO_GPU, number };
	if (strchr(key, '.')) {
		setting->gpu = (int)strtol(key, &key, 10);
		key++;
	}
	if (strncmp(value, "once:", strlen("once:")) == 0) {
		setting->claim = UNCLAIMED;
		value += strlen("once:");
	}
	snprintf(setting->key, sizeof(setting->key), "%s", key);
	snprintf(setting->value, sizeof(setting->value), "%s", value);
	setting_count++;
}

__attribute__((constructor)) static void load(void)
{
	char line[128];
	Dl_info self;
	FILE *file;

	node = getenv("SLURMD_NODENAME");
	if (!node)
		node = "-";
	if (!dladdr(models, &self) || !strrchr(self.dli_fname, '/'))
		abort();
	snprintf(home, sizeof(home), "%.*s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname),
		 self.dli_fname);
	file = fdopen(open_beside("machine", O_RDONLY), "r");
	if (!file)
		return;
	for (int number = 1; fgets(line, sizeof(line), file); number++) {
		line[strcspn(line, "\n")] = '\0';
		if (line[0])
			read_setting(line, number);
	}
	fclose(file);
}

static bool holds(struct setting *setting)
{
	if (setting->claim == UNCLAIMED) {
		char name[32];
		int fd;

		snprintf(name, sizeof(name), "once.%d", setting->line);
		fd = open_beside(name, O_WRONLY | O_CREAT | O_EXCL);
		setting->claim = fd < 0 ? LOST : ALWAYS;
		if (fd >= 0)
			close(fd);
	}
	return setting->claim == ALWAYS;
}

const char *machine_get(int gpu, const char *key)
{
	for (size_t i = setting_count; i-- > 0;)
		if ((settings[i].gpu == NO_GPU || settings[i].gpu == gpu) &&
		    strcmp(settings[i].key, key) == 0 && holds(&settings[i]))
			return settings[i].value;
	return NULL;
}

long machine_number(int gpu, const char *key, long otherwise)
{
	const char *value = machine_get(gpu, key);

	return value ? strtol(value, NULL, 10) : otherwise;
}

bool machine_is(int gpu, const char *key, const char *value)
{
	const char *given = machine_get(gpu, key);

	return given && strcmp(given, value) == 0;
}

int machine_gpus(void)
{
	long count = machine_number(NO_GPU, "gpus", 8);

	return count < MACHINE_GPUS_MAX ? (int)count : MACHINE_GPUS_MAX;
}

const struct model *machine_model(int gpu)
{
	for (size_t i = 0; i < sizeof(models) / sizeof(models[0]); i++)
		if (machine_is(gpu, "model", models[i].key))
			return &models[i];
	return &models[0];
}

bool machine_shows(int gpu)
{
	const char *allowed = machine_get(NO_GPU, "cgroup");

	return (!allowed || strchr(allowed, '0' + gpu)) && !machine_get(gpu, "excluded") &&
	       !machine_is(gpu, "start", "failed");
}

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static long long started_ms[MACHINE_GPUS_MAX];

/* Each process that has the GPU open holds a shared lock on a file, which says when it started. */
static void open_gpu(int gpu)
{
	long long *started = &started_ms[gpu];
	char name[96];
	int fd;

	snprintf(name, sizeof(name), "open.%s.%d", node, gpu);
	fd = open_beside(name, O_RDWR | O_CREAT);
	fchmod(fd, 0666);
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0) {
		machine_call(gpu, "start");
		usleep((useconds_t)machine_number(gpu, "open_ms", 0) * 1000);
		*started = now_ms();
		if (fd >= 0 && pwrite(fd, started, sizeof(*started), 0) < 0)
			abort();
	}
	if (fd >= 0 && (flock(fd, LOCK_SH) < 0 || pread(fd, started, sizeof(*started), 0) < 0))
		abort();
}

void machine_open_all(void)
{
	for (int gpu = 0; gpu < machine_gpus(); gpu++)
		if (machine_get(gpu, "open_ms") && machine_shows(gpu) && !started_ms[gpu])
			open_gpu(gpu);
}

bool machine_is_registering(int gpu)
{
	return started_ms[gpu] && now_ms() < started_ms[gpu] + machine_number(gpu, "fabric_ms", 0);
}

void machine_uuid(int gpu, int slice, char *out, size_t size)
{
	snprintf(out, size, "%s-fa4e%02x%02x-0000-4000-8000-%012lx", slice ? "MIG" : "GPU", gpu,
		 slice, machine_number(gpu, "serial", 1));
}

void machine_save(const char *name, const char *text)
{
	int fd = open_beside(name, O_WRONLY | O_CREAT | O_TRUNC);

	if (fd < 0)
		return;
	dprintf(fd, "%s", text);
	close(fd);
}

static void hang(void)
{
	for (;;)
		pause();
}

/* A tracer that never lets it finish exiting keeps a process as a sleep in the kernel would. */
static void stick(void)
{
	pid_t victim = getpid();

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (fork() != 0)
		hang();
	setsid();
	for (int fd = 0; fd < 64; fd++)
		close(fd);
	if (ptrace(PTRACE_SEIZE, victim, 0L, (long)PTRACE_O_TRACEEXIT) == 0)
		for (int i = 0; i < STICK_MAX_S * 20 && open_beside("release", O_RDONLY) < 0; i++)
			usleep(50000);
	_exit(0);
}

int machine_call(int gpu, const char *function)
{
	const char *action = machine_get(gpu, function);
	int log = open_beside("calls", O_WRONLY | O_APPEND);

	if (log >= 0) {
		dprintf(log, "%s %u %s %d\n", node, getuid(), function, gpu);
		close(log);
	}
	if (!action)
		return 0;
	if (strcmp(action, "hang") == 0)
		hang();
	if (strcmp(action, "stick") == 0)
		stick();
	if (strcmp(action, "crash") == 0)
		raise(SIGABRT);
	if (strncmp(action, "sleep:", strlen("sleep:")) == 0)
		usleep((useconds_t)strtol(action + strlen("sleep:"), NULL, 10) * 1000);
	return (int)strtol(action, NULL, 10);
}
