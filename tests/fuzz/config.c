/* SPDX-License-Identifier: Apache-2.0 */
/* Any bytes give figures in range, or an error that names the file. */
#include <stdlib.h>

#include "readers/hf/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct config f;
	struct error error = { "" };
	const char *name = size % 2 ? "file" : "file.yaml";
	int result = config_parse(name, (struct span){ (const char *)data, size }, &f, &error);
	uint64_t all = 0;

	FOR_EACH_FIGURE(figure, ALL_FIGURES)
		all |= f.figures[figure].number;

	if (result == 0 ? all > COUNT_MAX : all != 0 || !after_prefix(error.text, name))
		abort();
	return 0;
}
