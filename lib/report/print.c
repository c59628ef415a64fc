/* SPDX-License-Identifier: Apache-2.0 */
#include "report/print.h"

#include <inttypes.h>
#include <stdio.h>

#include "slurm/job_env.h"

/* A script that makes one mistake in 200 places gets no more lines for it than this. */
#define ALIKE_SHOWN 5

static void print_changes(const struct fix *fix, struct text *out)
{
	struct text words = { 0 };

	for (const struct change *change = fix->changes; change < fix->changes + fix->count;
	     change++) {
		if (change->origin.kind == ORIGIN_JSON || change->origin.kind == ORIGIN_YAML)
			text_separate(&words, " and ");
		else if (words.length && change->origin.kind == ORIGIN_OPTION &&
			 change[-1].origin.kind != ORIGIN_OPTION)
			text_add(&words, " with ");
		else
			text_separate(&words, " ");
		origin_spell(&change->origin, change->value, &words);
		if (change->origin.place.line)
			text_printf(&words, " at %s:%u", change->origin.place.file,
				    change->origin.place.line);
	}
	text_add_printable(out, text_string(&words));
	text_add(out, fix->aside ? fix->aside : "");
	text_free(&words);
}

/* The fixes that are options of the job, and so get lines of their own. */
static size_t option_fix_count(const struct finding *finding)
{
	return finding->basis.evidence == EVIDENCE_SCRIPT ? 0 : finding->fix_count;
}

/* A script's fixes are part of its finding's line. */
static void print_message(const struct finding *finding, struct text *out)
{
	const struct place *place = &finding->basis.place;

	if (place->file) {
		text_add_printable(out, place->file);
		if (place->line)
			text_printf(out, ":%u", place->line);
		text_add(out, ": ");
	}
	text_add(out, finding->message);
	if (finding->hint)
		text_printf(out, "; %s", finding->hint);
	for (size_t i = option_fix_count(finding); i < finding->fix_count; i++) {
		text_add(out, i ? ", or " : "; try ");
		print_changes(finding->fixes[i], out);
	}
	if (finding->remark)
		text_printf(out, " (%s)", finding->remark);
}

void print_batch(uint64_t dp, uint64_t grad_accum, struct text *out)
{
	if (dp) {
		text_separate(out, ", ");
		text_printf(out, "dp %" PRIu64, dp);
	}
	if (grad_accum) {
		text_separate(out, ", ");
		text_printf(out, "%" PRIu64 " accumulation step%s", grad_accum, plural(grad_accum));
	}
}

static void print_finding(const struct finding *finding, struct text *lines, struct text *fixes)
{
	static const char *const labels[] = { "note", "warning", "refused" };

	text_printf(lines, "trainrig: %s: ",
		    finding->level == LEVEL_REFUSE && finding->rule->flags & RULE_IS_FORECAST
			    ? "would fail"
			    : labels[finding->level]);
	print_message(finding, lines);
	text_printf(lines, " [%s]\n", finding->rule->id);
	for (size_t i = 0; i < option_fix_count(finding); i++) {
		struct text batch = { 0 };

		text_printf(fixes, "trainrig:   %s ", i ? "or " : "try");
		print_changes(finding->fixes[i], fixes);
		print_batch(finding->fixes[i]->dp, finding->fixes[i]->grad_accum, &batch);
		if (batch.length)
			text_printf(fixes, "   (%s)", text_string(&batch));
		text_add(fixes, "\n");
		text_free(&batch);
	}
}

static size_t count_alike(const struct findings *findings, size_t end,
			  const struct finding *finding)
{
	size_t count = 0;

	for (size_t i = 0; i < end; i++)
		count += findings->items[i].rule == finding->rule &&
			 findings->items[i].level == finding->level &&
			 findings->items[i].basis.evidence == EVIDENCE_SCRIPT;
	return count;
}

static void print_unless_repeated(const struct findings *findings, size_t index, struct text *lines,
				  struct text *fixes)
{
	const struct finding *finding = &findings->items[index];
	const size_t before = count_alike(findings, index, finding);

	if (before < ALIKE_SHOWN || finding->basis.evidence != EVIDENCE_SCRIPT)
		print_finding(finding, lines, fixes);
	else if (before == ALIKE_SHOWN)
		text_printf(lines, "trainrig: and %zu more of this kind [%s]\n",
			    count_alike(findings, findings->count, finding) - before,
			    finding->rule->id);
}

void print_verdict(const struct verdict *verdict, struct text *out)
{
	struct text fixes = { 0 };

	for (size_t i = 0; i < verdict->findings.count; i++)
		print_unless_repeated(&verdict->findings, i, out, &fixes);
	text_add(out, text_string(&fixes));
	text_free(&fixes);
}

/* Adds a finding's mark to MARKS, unless it is in SHOWN. A refusal is always news. */
static bool is_unseen(const struct finding *finding, const char *shown, struct text *marks)
{
	struct text message = { 0 };
	char mark[16];

	if (finding->level == LEVEL_REFUSE)
		return true;
	/* srun finds in its command what sbatch did in the script, but has no line for it. */
	if (finding->basis.evidence == EVIDENCE_SCRIPT)
		text_add(&message, finding->message);
	else
		print_message(finding, &message);
	/* With the level: what audit only noted has not been shown to anyone. */
	snprintf(mark, sizeof(mark), "%08" PRIx32 "%c.",
		 (uint32_t)hash_bytes(text_string(&message), message.length),
		 level_names[finding->level][0]);
	text_free(&message);
	if (shown && strstr(shown, mark))
		return false;
	text_add(marks, mark);
	return true;
}

bool print_unseen(const struct verdict *verdict, const struct audience *audience, struct text *out)
{
	const char *shown = env_get(audience->env, JOB_ENV_SHOWN);
	struct text marks = { 0 }, fixes = { 0 };
	bool any = false;

	for (size_t i = 0; i < verdict->findings.count; i++) {
		const struct finding *finding = &verdict->findings.items[i];

		if (!is_unseen(finding, shown, &marks) ||
		    (audience->node_only && finding->basis.evidence != EVIDENCE_NODE))
			continue;
		any = true;
		if (verdict->mode != MODE_AUDIT || finding->level == LEVEL_REFUSE)
			print_unless_repeated(&verdict->findings, i, out, &fixes);
	}
	text_add(out, text_string(&fixes));
	if (marks.length && audience->changes)
		env_set(audience->changes, JOB_ENV_SHOWN, "%s%.*s", text_string(&marks), VALUE_MAX,
			shown ? shown : "");
	text_free(&marks);
	text_free(&fixes);
	return any;
}

void print_json_findings(const struct findings *findings, struct json *json)
{
	json_open(json, "findings", '[');
	for (size_t i = 0; i < findings->count; i++) {
		struct text message = { 0 };

		print_message(&findings->items[i], &message);
		json_open(json, NULL, '{');
		json_string(json, "rule", findings->items[i].rule->id);
		json_string(json, "level", level_names[findings->items[i].level]);
		json_string(json, "message", text_string(&message));
		json_string(json, "file", findings->items[i].basis.place.file);
		json_number(json, "line", findings->items[i].basis.place.line != 0,
			    findings->items[i].basis.place.line);
		json_string(json, "hint", findings->items[i].hint);
		if (findings->items[i].gpu_count) {
			json_string(json, "uuid", nonempty(findings->items[i].gpus->uuid));
			json_string(json, "pci", nonempty(findings->items[i].gpus->pci));
		}
		json_close(json, '}');
		text_free(&message);
	}
	json_close(json, ']');
}

static void print_json_fix(const struct fix *fix, struct json *json)
{
	json_open(json, NULL, '[');
	for (size_t i = 0; i < fix->count; i++) {
		struct text word = { 0 };

		origin_spell(&fix->changes[i].origin, fix->changes[i].value, &word);
		json_string(json, NULL, text_string(&word));
		text_free(&word);
	}
	json_close(json, ']');
}

void print_json(const struct verdict *verdict, struct json *json)
{
	const struct findings *findings = &verdict->findings;

	json_number(json, "schema", true, 1);
	json_string(json, "verdict", verdict_name(findings_worst(findings)));
	print_json_findings(findings, json);
	json_open(json, "fixes", '[');
	for (size_t i = 0; i < findings->count; i++)
		for (size_t at = 0; at < option_fix_count(&findings->items[i]); at++)
			print_json_fix(findings->items[i].fixes[at], json);
	json_close(json, ']');
	json_words(json, "deferred", text_string(&verdict->deferred));
	json_open(json, "memory", '{');
	json_number(json, "parameters", verdict->parameters, verdict->parameters);
	json_number(json, "floor", verdict->has_floor, verdict->floor);
	json_close(json, '}');
	json_open(json, "env", '{');
	for (size_t i = 0; !verdict_refuses(verdict) && i < verdict->env.count; i++)
		if (verdict->env.items[i].value)
			json_string(json, verdict->env.items[i].name, verdict->env.items[i].value);
	json_close(json, '}');
}
