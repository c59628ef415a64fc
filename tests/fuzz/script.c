/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Any bytes are read to an end, and every finding says where it is from. Form feeds part the job's
 * script from its other files, which are those of `files` in order.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/evaluate.h"
#include "readers/script.h"

#define PACKAGES "env/lib/python3/site-packages"

static const char *const files[] = {
	"env.sh",
	"second.sh",
	"a.yaml",
	"recipe.yaml",
	"ds.json",
	"model/config.json",
	"hosts",
	"train.py",
	"verl/version/version",
	(PACKAGES "/torch/version.py"),
};
static const char *const folders[] = {
	"model",
	"verl",
	"verl/version",
	"env",
	"env/bin",
	"env/bin/torchrun",
	"env/lib",
	"env/lib/python3",
	PACKAGES,
	(PACKAGES "/torch"),
	(PACKAGES "/trl-0.16.1.dist-info"),
};
static char workdir[] = "/tmp/trainrig-fuzz-XXXXXX";

static const char *path_of(const char *name)
{
	static char path[256];

	snprintf(path, sizeof(path), "%s/%s", workdir, name);
	return path;
}

static void remove_folders(void)
{
	for (size_t i = COUNT_OF(folders); i-- > 0;)
		rmdir(path_of(folders[i]));
	rmdir(workdir);
}

int LLVMFuzzerInitialize(int *argc, char ***argv);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	if (!mkdtemp(workdir))
		abort();
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (mkdir(path_of(folders[i]), 0700) < 0)
			abort();
	return atexit(remove_folders);
}

/* Takes what precedes the next form feed off REST. */
static struct span take_part(struct span *rest)
{
	const char *end = rest->length ? memchr(rest->at, '\f', rest->length) : NULL;
	const struct span part = { rest->at, end ? (size_t)(end - rest->at) : rest->length };

	*rest = end ? (struct span){ end + 1, rest->length - part.length - 1 } : span_of("");
	return part;
}

/* Returns how many there are. */
static size_t write_files(struct span rest)
{
	size_t count = 0;

	for (; rest.length && count < COUNT_OF(files); count++) {
		const struct span part = take_part(&rest);
		FILE *file = fopen(path_of(files[count]), "w");

		if (!file || fwrite(part.at, 1, part.length, file) != part.length ||
		    fclose(file) != 0)
			abort();
	}
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const args[] = { "2", "--flag", NULL };
	static char *const environment[] = { "GIVEN=4", NULL };
	struct facts job = { .env = environment };
	struct script_facts reading = { 0 };
	struct text records = { 0 };
	struct span rest = { (const char *)data, size };
	const struct span script = take_part(&rest);
	size_t written = write_files(rest);
	struct verdict verdict;

	request_set(&job.request, RESOURCE_NODES, "2", NULL);
	request_set(&job.request, RESOURCE_GPUS_PER_NODE, "8", NULL);
	request_set(&job.request, RESOURCE_NTASKS_PER_NODE, size % 2 ? "8" : "1", NULL);
	options_set(&job.options, "train-tp", size % 3 ? NULL : "2");
	script_read(
		&(struct script_job){ "job", job.request, .env = environment, .workdir = workdir },
		script, args, &reading);
	script_facts_write(&reading, &records);
	script_facts_parse(span_of(text_string(&records)), &job.script);
	evaluate(&job, NULL, &verdict);
	for (size_t i = 0; i < verdict.findings.count; i++)
		if ((verdict.findings.items[i].basis.evidence != EVIDENCE_SCRIPT &&
		     !streq(verdict.findings.items[i].rule->id, "script.rejected")) ||
		    !verdict.findings.items[i].basis.place.file)
			abort();
	verdict_free(&verdict);
	text_free(&records);
	script_facts_free(&reading);
	facts_free(&job);
	while (written)
		unlink(path_of(files[--written]));
	return 0;
}
