/* SPDX-License-Identifier: Apache-2.0 */
/* trainrig trace: runs the hook's own summary, so that it says exactly what a job's log does. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "subjects/hook/hook.h"

static const char usage[] =
	"Usage: trainrig trace [--json] FILE|DIR\n"
	"Says where the steps of a PyTorch trace spent their time, and names the bottleneck.\n"
	"For a directory, it sums up each window under it, and names the slowest rank.\n"
	"It needs Python 3.9 or later as python3, and no PyTorch.\n\n"
	"  --json    print one line of JSON for each window\n";

static const struct option options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const char start_report[] = "import sys\n"
				   "sys.path.append(sys.argv[1])\n"
				   "from trainrig.report import main\n"
				   "sys.exit(main(*sys.argv[2:]))\n";

int trace_print(const char *format, const char *path)
{
	/* The flags keep out the user's Python settings and packages, and write no bytecode. */
	execlp("python3", "python3", "-BIS", "-c", start_report, HOOK_INSTALLED, format, path,
	       (char *)NULL);
	return cli_fail("cannot run python3, which 'trainrig trace' needs: %s", strerror(errno));
}

int trace_main(int argc, char **argv)
{
	const char *format = "text";

	for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
		if (found == 'h') {
			fputs(usage, stdout);
			return EXIT_ACCEPTED;
		}
		if (found != 'j')
			return cli_bad_option(found, argv);
		format = "json";
	}
	if (optind != argc - 1)
		return cli_fail("give one trace or directory; see 'trainrig trace --help'");
	return trace_print(format, argv[optind]);
}
