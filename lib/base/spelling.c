/* SPDX-License-Identifier: Apache-2.0 */
#include "base/spelling.h"

#include <ctype.h>

#define WORD_MAX 63

size_t spelling_distance(struct span typed, const char *known)
{
	size_t length = strlen(known), row[WORD_MAX + 1];

	if (length > WORD_MAX || typed.length > WORD_MAX)
		return SIZE_MAX;
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; i < typed.length; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + (tolower((unsigned char)typed.at[i]) !=
						     tolower((unsigned char)known[j - 1]));
			size_t gap = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);

			diagonal = row[j];
			row[j] = replace < gap ? replace : gap;
		}
	}
	return row[length];
}

void spelling_offer(struct spelling *spelling, const char *known)
{
	size_t distance = spelling_distance(spelling->typed, known);

	if (!spelling->best || distance < spelling->distance) {
		spelling->best = known;
		spelling->distance = distance;
	}
}
