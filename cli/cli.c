/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/cli.h"

#include <getopt.h>
#include <stdio.h>

int cli_fail(const char *format, ...)
{
	struct text raw = { 0 }, line = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&raw, format, args);
	va_end(args);
	text_add_printable(&line, text_string(&raw));
	fprintf(stderr, "trainrig: %s\n", text_string(&line));
	text_free(&raw);
	text_free(&line);
	return EXIT_TROUBLE;
}

int cli_bad_option(int result, char **argv)
{
	const char *word = argv[optind - 1];
	char letter[] = { '-', (char)optopt, '\0' };

	if (optopt > ' ' && optopt < 0x7f && !after_prefix(word, "--"))
		word = letter;
	return cli_fail("%s %s; see 'trainrig %s --help'",
			result == ':' ? "no value after" : "unknown option", QUOTE(word), argv[0]);
}
