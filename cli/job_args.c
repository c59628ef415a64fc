/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/job_args.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spelling.h"
#include "cli/cli.h"
#include "engine/subjects.h"
#include "readers/arguments.h"
#include "slurm/directives.h"
#include "slurm/sbatch.h"
#include "submit/gather.h"

enum { OTHER = REQUEST_OPTION_FIRST + RESOURCE_COUNT, PYXIS, IGNORE_PBS, FIRST_TRAIN };

#define LETTERS "-:hA:a:C:c:D:d:e:o:F:G:J:m:N:n:Op:q:t:w:" OTHER_LETTERS
#define OTHER_LETTERS "B:b:Hi:k::L:M:QS:sVvWx:"

/* Slurm's own limit is lower by default, and can't be raised past this. */
#define SCRIPT_MAX ((size_t)512 << 20)

/* The options of sbatch and of pyxis that are no resource, and need no value. */
/* clang-format off */
static const char *const switches[] = {
	"consolidate-segments", "contiguous", "external", "hold", "no-requeue",
	"oversubscribe", "parsable", "quiet", "reboot", 
	"spread-segments", "stepmgr", "test-only", "use-min-nodes", "verbose", "wait",
	"get-user-env", "nice", "no-kill", "oom-kill-step", "propagate", "requeue", "resv-ports",
	"container-mount-home", "no-container-mount-home", "container-remap-root",
	"no-container-remap-root", "container-entrypoint", "no-container-entrypoint",
	"container-entrypoint-log", "container-writable", "container-readonly",
};
/* clang-format on */

void job_args_init(struct job_args *parser, const struct option *extras)
{
	struct option *next = parser->options;
	const struct option_row *row;

	for (int id = 0; id < RESOURCE_COUNT; id++)
		*next++ = (struct option){ resource_table[id].name,
					   resource_table[id].argument ? required_argument
								       : optional_argument,
					   NULL, REQUEST_OPTION_FIRST + id };
	*next++ = (struct option){ "tasks-per-node", required_argument, NULL,
				   REQUEST_OPTION_FIRST + RESOURCE_NTASKS_PER_NODE };
	for (int id = 0; (row = option_at((size_t)id)); id++)
		*next++ = (struct option){ row->name, option_has_arg(row), NULL, FIRST_TRAIN + id };
	for (size_t i = 0; sbatch_valued_options[i]; i++)
		*next++ = (struct option){ sbatch_valued_options[i], required_argument, NULL,
					   after_prefix(sbatch_valued_options[i], "container-")
						   ? PYXIS
						   : OTHER };
	*next++ = (struct option){ "ignore-pbs", no_argument, NULL, IGNORE_PBS };
	for (int i = 0; extras && extras[i].name && i < REQUEST_EXTRAS_MAX; i++)
		*next++ = extras[i];
	for (size_t i = 0; i < COUNT_OF(switches); i++)
		*next++ = (struct option){ switches[i], optional_argument, NULL, OTHER };
	*next = (struct option){ 0 };
	optind = 0;
	opterr = 0;
}

/* Returns 0 if CODE is one of sbatch's options, -1 if its value is bad, and otherwise 1. */
static int store(int code, struct facts *job, struct error *error)
{
	const char *value = optarg ? optarg : "";
	int resource = code - REQUEST_OPTION_FIRST;

	if (code >= FIRST_TRAIN) {
		options_set(&job->options, option_at((size_t)(code - FIRST_TRAIN))->name, value);
		return 0;
	}
	job->request.ignores_pbs |= code == IGNORE_PBS;
	if (code == OTHER || code == IGNORE_PBS ||
	    (code > 1 && code < REQUEST_OPTION_FIRST && strchr(OTHER_LETTERS, code)))
		return 0;
	if (code == PYXIS)
		resource = RESOURCE_CONTAINER;
	for (int id = 0; id < RESOURCE_COUNT; id++)
		if (code > 1 && code == resource_table[id].letter)
			resource = id;
	if (resource < 0)
		return 1;
	if (request_set(&job->request, resource, value, error) == 0)
		return 0;
	return error_set(error, "--%s=%s: %s", resource_table[resource].name, QUOTE(value),
			 error->text);
}

/* Fails for a --train-* option that doesn't exist, which sbatch would reject too. */
static int check_spelling(const char *word, struct error *error)
{
	struct spelling guess = { { word + 2, strcspn(word + 2, "=") } };
	struct text message = { 0 };

	if (!after_prefix(word, "--train-"))
		return 0;
	for (size_t i = 0; option_at(i); i++)
		spelling_offer(&guess, option_at(i)->name);
	if (span_is(guess.typed, guess.best))
		return error_set(error, "--%s %s", guess.best,
				 strchr(word, '=') ? "takes no value" : "needs a value");
	text_printf(&message, "unknown option %s; the nearest is --%s; expected ",
		    QUOTE_N(word, guess.typed.length + 2), guess.best);
	for (size_t i = 0; option_at(i); i++)
		text_printf(&message, "%s--%s", i ? ", " : "", option_at(i)->name);
	error_set(error, "%s", text_string(&message));
	text_free(&message);
	return -1;
}

int job_args_next(struct job_args *parser, int argc, char **argv, struct facts *job)
{
	struct error error;
	int code, result;

	do {
		code = getopt_long(argc, argv, LETTERS, parser->options, NULL);
		result = code == '?' || code == ':' ? 1 : store(code, job, &error);
	} while (result == 0);
	if (result < 0 || (code == '?' && argv[optind - 1][0] && argv[optind - 1][1] &&
			   check_spelling(argv[optind - 1], &error) < 0))
		cli_fail("%s", error.text);
	else if (code == '?' || code == ':')
		cli_bad_option(code, argv);
	else
		return code;
	return '?';
}

int job_args_gpu_memory(const char *value, struct facts *job)
{
	struct error error;

	if (parse_binary_bytes(span_of(value), &job->gpu_memory, &error) == 0)
		return 0;
	cli_fail("--gpu-memory=%s: %s", QUOTE(value), error.text);
	return -1;
}

static void print_option(char letter, const char *name, const char *argument, const char *help)
{
	int width = printf("  %c%c%c --%s%s%s", letter ? '-' : ' ', letter ? letter : ' ',
			   letter ? ',' : ' ', name,
			   argument && !after_prefix(argument, "[=") ? "=" : "",
			   argument ? argument : "");

	if (help && width >= 32)
		putchar('\n');
	if (help)
		cli_print_wrapped(help, 32, width >= 32 ? 0 : width);
	else
		puts("");
}

void job_args_print_help(void)
{
	const struct option_row *row;

	puts("\nThe job, as for srun, sbatch and salloc:");
	for (size_t i = 0; (row = option_at(i)); i++) {
		if (i == EVERYDAY_OPTIONS)
			puts("\nLess often needed:");
		print_option(0, row->name, row->argument, row->help);
	}
	puts("\nResources, as for sbatch, whose other options are accepted too:");
	for (int id = 0; id < RESOURCE_COUNT; id++)
		print_option(resource_table[id].letter, resource_table[id].name,
			     resource_table[id].argument, NULL);
}

static int read_directive(const struct directive *directive, struct facts *job, struct error *error)
{
	struct job_args parser;
	int code;

	job_args_init(&parser, NULL);
	while ((code = getopt_long(directive->argc, directive->argv, LETTERS, parser.options,
				   NULL)) != -1) {
		const char *word = directive->argv[optind - 1];

		if ((code == '?' || code == ':') && after_prefix(word, "--") &&
		    check_spelling(word, error) < 0)
			return -1;
		/* A template's placeholder, say. The rest of the script is still worth judging. */
		store(code, job, error);
	}
	return 0;
}

static void read_environment(struct facts *job)
{
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		const char *variable = resource_table[resource].variable;

		if (variable && getenv(variable))
			request_set(&job->request, resource, getenv(variable), NULL);
	}
}

/*
 * sbatch also takes a job's size from #PBS and #BSUB lines (src/sbatch/xlate.c). Only a plain count
 * of nodes is read, and only where no #SBATCH line has one, since releases differ on which wins.
 */
static void read_other_schedulers(struct span text, struct request *request)
{
	static const char *const sizes[] = { "*nodes=*", "*select=*", "*mpp*",	   "*gpus=*",
					     "*naccel*", "*procs=*",  "#BSUB -n*", NULL };
	struct span line, before, count;

	while (span_next(&text, '\n', &line)) {
		if (!name_among(line, NAMES("#PBS *", "#BSUB *")) || !name_among(line, sizes))
			continue;
		span_split(line, '=', &before, &count);
		if (!request->value[RESOURCE_NODES] && span_is(before, "#PBS -l nodes") &&
		    count.length < 8 &&
		    parse_number(count, 1, COUNT_MAX, &(uint64_t){ 0 }, NULL) == 0)
			request_set(request, RESOURCE_NODES,
				    memcpy((char[8]){ 0 }, count.at, count.length), NULL);
		else
			request->unknown = true;
	}
}

/* Adds to *COUNT components. */
static int read_script(const char *path, bool ignores_pbs, struct facts *components, size_t *count,
		       struct error *error)
{
	struct directive directive = { 0 };
	struct text content = { 0 };
	struct span rest;
	int result = file_read(path, SCRIPT_MAX, &content, error);

	rest = (struct span){ content.data, content.length };
	while (result == 0 && directive_next(&rest, &directive)) {
		if (!directive.separates) {
			result = read_directive(&directive, &components[*count - 1], error);
		} else if (*count == REQUEST_COMPONENTS_MAX) {
			result =
				error_set(error, "more than %d components", REQUEST_COMPONENTS_MAX);
		} else {
			components[(*count)++] = (struct facts){ 0 };
		}
		if (result < 0)
			error_set(error, "%s:%u: %s", path, directive.line, error->text);
	}
	if (result == 0 && !ignores_pbs && !strstr(text_string(&content), "--ignore-pbs"))
		read_other_schedulers((struct span){ content.data, content.length },
				      &components->request);
	directive_free(&directive);
	text_free(&content);
	return result;
}

static void take_typed(const struct facts *typed, struct facts *job)
{
	options_take(&job->options, &typed->options);
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (typed->request.value[resource])
			request_set(&job->request, resource, typed->request.value[resource], NULL);
}

/* As in sbatch, --train-* options carry on into the next component. */
static void continue_from(const struct facts *previous, struct facts *job)
{
	for (size_t i = 0; i < previous->options.count; i++)
		if (!options_get(&job->options, previous->options.items[i].name))
			options_set(&job->options, previous->options.items[i].name,
				    previous->options.items[i].value);
	if (!options_equal(&job->options, &previous->options))
		job->winning_component = "first";
}

size_t job_args_assemble(const struct facts *typed, const char *script,
			 struct facts components[static REQUEST_COMPONENTS_MAX])
{
	const bool ignores_pbs = typed->request.ignores_pbs || getenv("SBATCH_IGNORE_PBS");
	struct error error;
	size_t count = 1;

	components[0] = (struct facts){ 0 };
	if (script && read_script(script, ignores_pbs, components, &count, &error) < 0) {
		cli_fail("%s", error.text);
		while (count)
			facts_free(&components[--count]);
	}
	for (size_t i = 0; i < count; i++) {
		read_environment(&components[i]);
		components[i].gpu_memory = typed->gpu_memory;
		components[i].request.heterogeneous = count > 1;
		if (i)
			continue_from(&components[i - 1], &components[i]);
		else
			take_typed(typed, &components[i]);
	}
	return count;
}

void job_args_gather(const struct policy *site, const char *workdir, struct facts *components,
		     size_t count)
{
	for (struct facts *job = components; job < components + count; job++) {
		job->user = policy_identify(site, getuid());
		job->env = environ;
		job->workdir = workdir;
		gather_configs("/proc/self/exe", job);
	}
}
