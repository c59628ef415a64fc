/* SPDX-License-Identifier: Apache-2.0 */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "admin/doctor.h"
#include "cli/admin.h"
#include "cli/cli.h"

static const char usage[] =
	"Usage: trainrig doctor [OPTION]...\n"
	"Checks trainrig's installation on this machine, and says how to mend each fault.\n"
	"Changes nothing, and needs no running daemon.\n\n"
	"  --slurm-conf=FILE  instead of $SLURM_CONF or the usual places\n"
	"  --json             print one JSON object\n";

static const char *const health_names[] = { "ok", "warning", "fault" };

static void add_as_text(const struct diagnosis *diagnosis, void *data)
{
	struct text *out = data;

	text_printf(out, "%-8s ", health_names[diagnosis->health]);
	text_add_printable(out, diagnosis->message);
	text_printf(out, " [%s]\n", diagnosis->check);
	if (diagnosis->mend) {
		text_add(out, "         to mend: ");
		text_add_printable(out, diagnosis->mend);
		text_add(out, "\n");
	}
}

static void add_as_json(const struct diagnosis *diagnosis, void *data)
{
	struct text *out = data;

	text_separate(out, ", ");
	text_printf(out, "{\"check\": \"%s\", \"status\": \"%s\", \"message\": ", diagnosis->check,
		    health_names[diagnosis->health]);
	text_add_json(out, diagnosis->message);
	text_add(out, ", \"mend\": ");
	text_add_json(out, diagnosis->mend);
	text_add(out, "}");
}

static const char *find_slurm_conf(void)
{
	/* The last is where slurmd keeps its copy on a configless cluster. */
	static const char *const places[] = { SLURM_BINDIR "/../etc/slurm.conf",
					      "/etc/slurm/slurm.conf", "/etc/slurm.conf",
					      "/run/slurm/conf/slurm.conf" };
	const char *given = getenv("SLURM_CONF");

	if (given && given[0])
		return given;
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (access(places[i], F_OK) == 0)
			return places[i];
	return NULL;
}

static int print_diagnoses(const struct installation *installation, bool json)
{
	struct text out = { 0 };
	enum health worst = diagnose(installation, json ? add_as_json : add_as_text, &out);
	int status = worst == HEALTH_FAULT ? EXIT_REFUSED : EXIT_ACCEPTED;

	if (out.failed)
		status = cli_fail("out of memory");
	else if (json)
		printf("{\"schema\": 1, \"status\": \"%s\", \"checks\": [%s]}\n",
		       health_names[worst], text_string(&out));
	else
		fputs(text_string(&out), stdout);
	text_free(&out);
	return status;
}

static int examine(const char *conf_path, bool json)
{
	struct installation *installation;
	struct error error;
	int status;

	if (!conf_path)
		return cli_fail("found no slurm.conf; set SLURM_CONF or give --slurm-conf");
	installation = malloc(sizeof(*installation));
	if (!installation)
		return cli_fail("out of memory");
	if (survey(conf_path, "/proc/self/exe", installation, &error) < 0)
		status = cli_fail("%s", error.text);
	else
		status = print_diagnoses(installation, json);
	free(installation);
	return status;
}

/* The doctor's own child: a broken driver may hang or crash whoever loads it. */
static int load_library(const char *library)
{
	struct error error;

	if (survey_load(library, &error) == 0)
		return EXIT_ACCEPTED;
	fputs(error.text, stdout);
	return EXIT_REFUSED;
}

int doctor_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "slurm-conf", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, 'j' },
		{ "load", required_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *conf_path = find_slurm_conf();
	bool json = false;
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		switch (option) {
		case 'c':
			conf_path = optarg;
			break;
		case 'j':
			json = true;
			break;
		case 'l':
			return load_library(optarg);
		case 'h':
			fputs(usage, stdout);
			return EXIT_ACCEPTED;
		default:
			return cli_bad_option(option, argv);
		}
	}
	if (optind < argc)
		return cli_fail("doctor takes no argument, but got %s", QUOTE(argv[optind]));
	return examine(conf_path, json);
}
