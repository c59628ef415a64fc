/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/mock/harness.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "tests/mock/spank.h"

#define BATCH_STEP 0xfffffffbU
#define CALLBACK_FAILED 40
#define TASK_REFUSED 78

/* What the processes of one job hand on to each other. */
struct play {
	const struct mock_job *job;
	void *plugin;
	unsigned task;
	int told, job_env, task_env; /* files in memory */
};

static void load(struct play *play, spank_context_t context)
{
	mock_slurm.context = context;
	play->plugin = dlopen(TOP_BUILDDIR "/plugin/.libs/spank_trainrig.so", RTLD_LAZY);
	if (!play->plugin) {
		fprintf(stderr, "%s\n", dlerror());
		abort();
	}
}

/* Ends the process if the callback fails. */
static void call(const struct play *play, const char *callback)
{
	char name[64], *args[MOCK_LIST_MAX] = { "helper=" TOP_BUILDDIR "/cli/trainrig" };
	spank_f *function;
	int count = 1;

	for (const char *const *arg = play->job->plugin_args; arg && *arg; arg++)
		args[count++] = (char *)*arg;
	snprintf(name, sizeof(name), "slurm_spank_%s", callback);
	*(void **)&function = dlsym(play->plugin, name);
	mock_slurm.callback = callback;
	if (function && function(&mock_slurm, count, args) != 0)
		exit(CALLBACK_FAILED);
}

static void put_all(const char *const *variables, void (*put)(const char *, const char *))
{
	for (; variables && *variables; variables++) {
		char *name = strndup(*variables, strcspn(*variables, "="));

		put(name, strchr(*variables, '=') + 1);
		free(name);
	}
}

static void put_own(const char *name, const char *value)
{
	setenv(name, value, 1);
}

static void put_number(const char *name, unsigned number)
{
	char value[16];

	snprintf(value, sizeof(value), "%u", number);
	mock_job_setenv(name, value);
}

static void write_env(int fd, char separator)
{
	if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		abort();
	for (char **variable = mock_slurm.job_env; *variable; variable++)
		dprintf(fd, "%c%s", separator, *variable);
	dprintf(fd, "%c", separator);
}

static struct text read_back(int fd)
{
	struct text content = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	file_read(path, 1 << 20, &content, NULL);
	text_append(&content, "", 0);
	return content;
}

/* In Slurm's order: inherited variables, then the command line. sbatch passes the result on. */
static void deliver_options(const struct mock_job *job)
{
	for (size_t i = 0; i < mock_slurm.option_count; i++) {
		const struct spank_option *option = &mock_slurm.options[i];
		const char *value;
		char variable[128];

		snprintf(variable, sizeof(variable), "SLURM_SPANK__SLURM_SPANK_OPTION_trainrig_%s",
			 option->name);
		for (char *dash = variable; (dash = strchr(dash, '-'));)
			*dash = '_';
		if ((value = getenv(variable)))
			option->cb(option->val, value, 0);
		for (const char *const *arg = job->args; arg && *arg; arg++) {
			const char *rest = after_prefix(*arg + 2, option->name);

			if (!rest || *rest != (option->has_arg ? '=' : '\0'))
				continue;
			value = *rest ? rest + 1 : "(null)";
			option->cb(option->val, *rest ? value : NULL,
				   mock_slurm.context == S_CTX_REMOTE);
		}
		if (value && mock_slurm.context == S_CTX_ALLOCATOR)
			mock_job_setenv(variable, value);
	}
}

static void play_client(struct play *play)
{
	const struct mock_job *job = play->job;

	put_all(job->env, put_own);
	program_invocation_short_name = job->srun ? "srun" : "sbatch";
	if (!job->no_client_symbols) {
		void *client =
			dlopen(TOP_BUILDDIR "/tests/mock/.libs/client.so", RTLD_NOW | RTLD_GLOBAL);

		if (!client)
			abort();
		*(const char *const **)dlsym(client, "opt") = job->args;
	}
	load(play, job->srun ? S_CTX_LOCAL : S_CTX_ALLOCATOR);
	call(play, "init");
	deliver_options(job);
	call(play, "init_post_opt");
	if (job->srun)
		call(play, "local_user_init");
	for (char **variable = environ; *variable; variable++) {
		char *name = strndup(*variable, strcspn(*variable, "="));

		if (!env_get(mock_slurm.job_env, name))
			mock_job_setenv(name, getenv(name));
		free(name);
	}
	write_env(play->job_env, '\0');
	call(play, "exit");
}

static void play_script(struct play *play, const char *callback)
{
	put_all(WORDS("SLURMD_NODENAME=n1", "SLURM_JOB_ID=7", "SLURM_JOB_PARTITION=gpu",
		      "SLURM_JOB_NUM_NODES=1"),
		put_own);
	put_all(play->job->prolog_env, put_own);
	load(play, S_CTX_JOB_SCRIPT);
	call(play, callback);
}

static void play_prolog(struct play *play)
{
	play_script(play, "job_prolog");
}

static void play_epilog(struct play *play)
{
	play_script(play, "job_epilog");
}

static int in_process(void (*part)(struct play *), struct play *play)
{
	int status = -1;
	pid_t pid;

	fflush(NULL);
	pid = fork();
	if (pid == 0) {
		signal(SIGSEGV, SIG_DFL); /* cmocka's handlers would go on with the tests in here */
		signal(SIGABRT, SIG_DFL);
		dup2(play->told, STDERR_FILENO);
		clearenv();
		setenv("PATH", "/usr/bin:/bin", 1);
		part(play);
		exit(0);
	}
	waitpid(pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void play_task(struct play *play)
{
	put_number("SLURM_PROCID", play->task);
	put_number("SLURM_LOCALID", play->task);
	call(play, "task_init_privileged");
	call(play, "task_init");
	write_env(play->task_env, '\n');
}

/* Exits with the number of tasks that ran, unless a callback fails. */
static void play_step(struct play *play)
{
	const struct mock_job *job = play->job;
	unsigned nodes = job->nodes ? job->nodes : 1, tasks = job->tasks ? job->tasks : 1;
	struct text env = read_back(play->job_env);
	int ran = 0;

	for (const char *at = env.data + 1; *at; at += strlen(at) + 1)
		put_all(WORDS(at), mock_job_setenv);
	text_free(&env);
	put_all(WORDS("SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=n1,n2", "SLURM_STEP_NODELIST=n1,n2"),
		mock_job_setenv);
	put_number("SLURM_JOB_NUM_NODES", nodes);
	put_number("SLURM_STEP_NUM_TASKS", tasks * nodes);
	put_all(job->step_env, mock_job_setenv);
	setenv("SLURMD_NODENAME", "n1", 1);
	mock_slurm.step_id = job->srun ? 0 : BATCH_STEP;
	mock_slurm.nodes = job->srun ? nodes : 0;
	load(play, S_CTX_REMOTE);
	call(play, "init");
	if (!job->no_step_callbacks)
		deliver_options(job);
	call(play, "init_post_opt");
	call(play, "user_init");
	for (play->task = 0; play->task < tasks; play->task++) {
		int status = in_process(play_task, play);

		if (status != 0 && status != TASK_REFUSED && status != CALLBACK_FAILED)
			abort();
		ran += status == 0;
		call(play, "task_post_fork");
		call(play, "task_exit");
	}
	call(play, "exit");
	exit(CALLBACK_FAILED + 1 + ran);
}

/* Notes how a process on the node ended. True if its callbacks all succeeded. */
static bool on_node(int status, bool fine, struct mock_result *result)
{
	result->drained |= status == CALLBACK_FAILED;
	result->crashed |= !fine && status != CALLBACK_FAILED;
	return fine;
}

struct mock_result mock_run(const struct mock_job *job)
{
	struct play play = { job, .told = memfd_create("told", 0),
			     .job_env = memfd_create("job", 0),
			     .task_env = memfd_create("task", 0) };
	int status = in_process(play_client, &play);
	struct mock_result result = { .submitted = status == 0,
				      .crashed = status && status != CALLBACK_FAILED };

	if (result.submitted) {
		status = job->no_prolog ? 0 : in_process(play_prolog, &play);
		if (on_node(status, status == 0, &result)) {
			status = in_process(play_step, &play);
			if (on_node(status, status > CALLBACK_FAILED, &result))
				result.ran = (unsigned)(status - CALLBACK_FAILED - 1);
		}
		status = job->no_prolog ? 0 : in_process(play_epilog, &play);
		on_node(status, status == 0, &result);
	}
	result.told = read_back(play.told);
	result.task_env = read_back(play.task_env);
	if (result.crashed)
		fputs(text_string(&result.told), stderr);
	close(play.told);
	close(play.job_env);
	close(play.task_env);
	return result;
}

void mock_result_free(struct mock_result *result)
{
	text_free(&result->told);
	text_free(&result->task_env);
}
