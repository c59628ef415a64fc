/* SPDX-License-Identifier: Apache-2.0 */
#include "report/diagnosis.h"

#include "subjects/diagnose/diagnose.h"

void print_diagnosis(const struct verdict *verdict, struct text *out)
{
	const struct finding *const first = verdict->findings.items;
	const size_t count = verdict->findings.count;
	size_t heading = 0;

	for (size_t i = 0; i < count; i++) {
		const struct finding *finding = &first[i];
		const struct place *place = &finding->basis.place;
		const bool has_details = i + 1 < count && first[i + 1].rule == finding->rule;

		if (first[heading].rule != finding->rule)
			heading = i;
		text_add(out, i == heading ? "trainrig: " : "trainrig:   ");
		if (i == heading && finding->rule == &diagnose_rules[RULE_DIAGNOSE_FIRST])
			text_add(out, "error: ");
		if (place->file) {
			text_add_printable(out, place->file);
			text_printf(out, ":%u: ", place->line);
		}
		text_add(out, finding->message);
		if (finding->hint)
			text_printf(out, "; %s", finding->hint);
		/* The id goes on the line that names the cause, for a search to find. */
		if (i == heading + 1 || (i == heading && !has_details))
			text_printf(out, " [%s]", finding->rule->id);
		text_add(out, "\n");
	}
}
