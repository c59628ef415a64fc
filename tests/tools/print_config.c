/* SPDX-License-Identifier: Apache-2.0 */
/* Prints "layers heads kv_heads experts", or the error, for each file named. */
#include <inttypes.h>
#include <stdio.h>

#include "readers/hf/config.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct config f;
		struct error error;

		if (config_read(argv[i], &f, &error) < 0)
			puts(error.text);
		else
			printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
			       f.figures[FIGURE_LAYERS].number, f.figures[FIGURE_HEADS].number,
			       f.figures[FIGURE_KV_HEADS].number, f.figures[FIGURE_EXPERTS].number);
	}
	return 0;
}
