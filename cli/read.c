/* SPDX-License-Identifier: Apache-2.0 */
/* The children that read users' files for submit/gather.h. */
#include <errno.h>
#include <stdio.h>

#include <sys/stat.h>
#include <unistd.h>

#include "base/keyval.h"
#include "cli/cli.h"
#include "readers/hf/config.h"
#include "readers/hf/hub.h"
#include "slurm/directives.h"
#include "submit/gather.h"

static int answer(struct script_facts *reading)
{
	struct text records = { 0 };
	int status = EXIT_ACCEPTED;

	script_facts_write(reading, &records);
	if (records.failed)
		status = cli_fail("out of memory");
	fputs(text_string(&records), stdout);
	text_free(&records);
	script_facts_free(reading);
	return status;
}

/* NAME is a file, a model's directory, or the id of a model in the hub's cache. */
static const char *find_config(const char *name, struct arena *arena)
{
	const struct hub_root *row = hub_roots;
	const char *found = arena_printf(arena, "%s/config.json", name);

	if (access(name, F_OK) == 0)
		return access(found, F_OK) == 0 ? found : name;
	while (row->variable && !env_get(environ, row->variable))
		row++;
	found = row->variable ? hub_config(row, env_get(environ, row->variable), name, arena)
			      : NULL;
	return found ? found : name;
}

int read_config_main(int argc, char **argv)
{
	struct script_facts reading = { 0 };
	struct config config;
	struct error error;

	if (argc != 2)
		return cli_fail("usage: trainrig " CONFIG_COMMAND " FILE");
	if (config_read(find_config(argv[1], &reading.arena), &config, &error) == 0) {
		config.path = argv[1];
		script_facts_add_config(&reading, &config);
	} else {
		struct script_issue fault = { ISSUE_CONFIG_INVALID, .text = error.text };

		if (errno == ENOENT || errno == ENOMEM)
			fault.kind = ISSUE_CONFIG_MISSING;
		else if (errno == ENOTSUP || errno == EFBIG)
			fault.kind = ISSUE_CONFIG_UNREAD;
		script_facts_add_issue(&reading, &fault);
	}
	return answer(&reading);
}

/*
 * sbatch looks in its working directory and then on PATH, and may try --chdir's before either.
 * NULL if that leaves two files to choose from.
 */
static const char *locate(const char *name, const char *moved_to, struct arena *arena)
{
	char found[PATH_MAX];
	const char *path = sbatch_find_script(name, found) ? arena_copy(arena, span_of(found))
							   : name,
		   *other;
	struct stat here, there;

	if (!moved_to || *name == '/' || *name == '.')
		return path;
	other = arena_printf(arena, "%s/%s", moved_to, name);
	if (stat(other, &there) < 0)
		return path;
	if (stat(path, &here) < 0)
		return other;
	return here.st_dev == there.st_dev && here.st_ino == there.st_ino ? path : NULL;
}

static void read_words(struct script_job *job, const char *const *words, struct script_facts *out)
{
	const char *path = words[0];

	if (job->request.value[RESOURCE_WRAP]) {
		job->name = "--wrap";
		script_read(job, span_of(job->request.value[RESOURCE_WRAP]), NULL, out);
	} else if (job->is_command) {
		job->name = "the command";
		script_read_command(job, words, out);
	} else if (path) {
		job->name = path;
		if (job->complete)
			path = locate(path, job->request.value[RESOURCE_CHDIR], &out->arena);
		if (path)
			script_read_file(job, path, words + 1, out);
	}
}

int read_script_main(int argc, char **argv)
{
	char workdir[PATH_MAX];
	struct script_job job = { .env = environ, .workdir = getcwd(workdir, sizeof(workdir)) };
	struct script_facts reading = { 0 };
	char **words;
	int status;

	if (argc < 3 || keyval_parse(span_of(argv[1]), ',', script_job_fields, 0, &job, NULL) < 0)
		return cli_fail(SCRIPT_COMMAND " is for the plugin; use 'trainrig check SCRIPT'");
	words = gather_read_call(argv + 2, &job.request, &job.exports);
	if (words)
		read_words(&job, (const char *const *)words, &reading);
	status = answer(&reading);
	request_free(&job.request);
	env_changes_free(&job.exports);
	return status;
}
