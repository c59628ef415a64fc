/* SPDX-License-Identifier: Apache-2.0 */
#include "report/rehearsal.h"

#include <inttypes.h>

#include "subjects/rehearse/rehearse.h"

static uint64_t seconds_of(const struct rehearsal *rehearsal)
{
	return (rehearsal->elapsed_ms + 999) / 1000;
}

/* The program's line if one is known, or else the script's. */
static struct place place_of(const struct rehearsal *rehearsal, const struct outcome *outcome)
{
	if (outcome->place.file || !outcome->script_line)
		return outcome->place;
	return (struct place){ rehearsal->script, outcome->script_line };
}

/* The site's mode or lists may have dropped the finding that gives the reason. */
static bool tells(const struct verdict *verdict, const char *reason, enum level least)
{
	for (size_t i = 0; verdict->mode != MODE_AUDIT && i < verdict->findings.count; i++)
		if (verdict->findings.items[i].level >= least &&
		    after_prefix(verdict->findings.items[i].rule->id, "rehearse.") &&
		    strstr(verdict->findings.items[i].message, reason))
			return true;
	return false;
}

void print_rehearsal(const struct rehearsal *rehearsal, const struct verdict *verdict,
		     struct text *out)
{
	const struct event *world = rehearsal_find(rehearsal, EVENT_WORLD);
	struct text reason = { 0 };
	struct outcome outcome;
	struct place place;

	if (!rehearsal->events)
		return;
	outcome = rehearsal_outcome(rehearsal);
	place = place_of(rehearsal, &outcome);
	text_add_printable(&reason, outcome.reason.text);
	if (outcome.ending == ENDING_REACHED) {
		text_printf(out, "trainrig: reached %s", text_string(&reason));
		if (place.file && rehearsal->last->kind != EVENT_END) {
			text_add(out, ", at ");
			text_add_printable(out, place.file);
			text_printf(out, ":%u", place.line);
		}
		if (world)
			text_printf(out, ", as rank 0 of %" PRIu64, world->number);
		text_printf(out, ", in %" PRIu64 " s\n", seconds_of(rehearsal));
	} else if (outcome.ending != ENDING_FAILED) {
		text_add(out, "trainrig: can't tell whether the job would start");
		if (!tells(verdict, text_string(&reason), LEVEL_NOTE))
			text_printf(out, ": %s", text_string(&reason));
		text_add(out, "\n");
	} else if (!tells(verdict, text_string(&reason), LEVEL_REFUSE)) {
		text_printf(out, "trainrig: would fail: %s\n", text_string(&reason));
	}
	text_free(&reason);
}

void print_json_rehearsal(const struct rehearsal *rehearsal, struct json *json)
{
	static const char *const names[] = { [ENDING_REACHED] = "reached",
					     [ENDING_FAILED] = "failed",
					     [ENDING_UNSURE] = "unknown",
					     [ENDING_STOPPED] = "unknown" };
	struct outcome outcome;
	struct place place;

	if (!rehearsal->events)
		return;
	outcome = rehearsal_outcome(rehearsal);
	place = place_of(rehearsal, &outcome);
	json_open(json, "rehearsal", '{');
	json_string(json, "outcome", names[outcome.ending]);
	json_string(json, "file", place.file);
	json_number(json, "line", place.line, place.line);
	json_string(json, "reason", outcome.reason.text);
	json_number(json, "seconds", true, seconds_of(rehearsal));
	json_close(json, '}');
}
