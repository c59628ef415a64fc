/* SPDX-License-Identifier: Apache-2.0 */
/* The functions that Slurm's processes offer a plugin. */
#include "tests/mock/spank.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/env.h"

struct spank_handle mock_slurm;

static bool is_remote(void)
{
	return mock_slurm.context == S_CTX_REMOTE;
}

static bool in_callback(const char *name)
{
	return streq(mock_slurm.callback, name);
}

void mock_job_setenv(const char *name, const char *value)
{
	char **env = mock_slurm.job_env;
	size_t at = 0, end;

	while (env[at] && !env_get((char *[]){ env[at], NULL }, name))
		at++;
	for (end = at; env[end]; end++)
		continue;
	/* Like Slurm, it frees the old value: a plugin that kept a pointer is caught by ASan. */
	free(env[at]);
	if (!value)
		memmove(&env[at], &env[at + 1], (end - at) * sizeof(*env));
	else if (end + 2 > MOCK_LIST_MAX || asprintf(&env[at], "%s=%s", name, value) < 0)
		abort();
}

spank_context_t spank_context(void)
{
	return mock_slurm.context;
}

spank_err_t spank_option_register(spank_t spank, struct spank_option *option)
{
	if (!in_callback("init") || spank->option_count == MOCK_LIST_MAX)
		return ESPANK_BAD_ARG;
	spank->options[spank->option_count] = *option;
	spank->options[spank->option_count++].name = strdup(option->name);
	return ESPANK_SUCCESS;
}

spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...)
{
	bool in_script = spank->context == S_CTX_JOB_SCRIPT;
	va_list args;
	void *out;

	va_start(args, item);
	out = va_arg(args, void *);
	va_end(args);
	if (!is_remote() && !(in_script && (item == S_JOB_UID || item == S_JOB_ID)))
		return ESPANK_NOT_AVAIL;
	if (item == S_JOB_ENV)
		*(char ***)out = spank->job_env;
	else if (item == S_JOB_UID)
		*(uid_t *)out = getuid();
	else if (item == S_JOB_ID || item == S_JOB_STEPID)
		*(uint32_t *)out = item == S_JOB_ID ? MOCK_JOB_ID : spank->step_id;
	else if (item == S_JOB_NNODES || item == S_JOB_NODEID)
		*(uint32_t *)out = item == S_JOB_NNODES ? spank->nodes : 0;
	else
		return ESPANK_BAD_ARG;
	return ESPANK_SUCCESS;
}

spank_err_t spank_setenv(spank_t spank, const char *name, const char *value, int overwrite)
{
	if (!is_remote())
		return ESPANK_NOT_REMOTE;
	if (!overwrite && env_get(spank->job_env, name))
		return ESPANK_ENV_EXISTS;
	mock_job_setenv(name, value);
	return ESPANK_SUCCESS;
}

spank_err_t spank_unsetenv(spank_t spank, const char *name)
{
	return spank_setenv(spank, name, NULL, 1);
}

spank_err_t spank_job_control_setenv(spank_t spank, const char *name, const char *value,
				     int overwrite)
{
	char passed[256];

	(void)overwrite;
	if (is_remote())
		return ESPANK_NOT_LOCAL;
	snprintf(passed, sizeof(passed), "SLURM_SPANK_%s", name);
	if (spank->context == S_CTX_ALLOCATOR) /* from srun it never reaches the step */
		mock_job_setenv(passed, value);
	return ESPANK_SUCCESS;
}

/* On a node, messages reach the user only from user_init to the task's start. */
PRINTF_LIKE(1, 0) static void say(const char *format, va_list args)
{
	if (mock_slurm.context == S_CTX_JOB_SCRIPT ||
	    (is_remote() && !in_callback("user_init") && !in_callback("task_init")))
		return;
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

#define LOG_FUNCTION(name)                                                                         \
	void name(const char *format, ...)                                                         \
	{                                                                                          \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		say(format, args);                                                                 \
		va_end(args);                                                                      \
	}

LOG_FUNCTION(slurm_error)
LOG_FUNCTION(slurm_spank_log)

void slurm_info(const char *format, ...)
{
	(void)format;
}

/* Enough of a host list for plain names with commas between them. */
void *slurm_hostlist_create(const char *list);
char *slurm_hostlist_shift(void *hosts);
void slurm_hostlist_destroy(void *hosts);

void *slurm_hostlist_create(const char *list)
{
	return strdup(list);
}

char *slurm_hostlist_shift(void *hosts)
{
	return strndup(hosts, strcspn(hosts, ","));
}

void slurm_hostlist_destroy(void *hosts)
{
	free(hosts);
}
