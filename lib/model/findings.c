/* SPDX-License-Identifier: Apache-2.0 */
#include "model/findings.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const level_names[] = { "note", "warn", "refuse", NULL };

PRINTF_LIKE(2, 0) static const char *one_line(struct arena *arena, const char *format, va_list args)
{
	struct text raw = { 0 }, line = { 0 };
	const char *copy;

	text_vprintf(&raw, format, args);
	text_add_printable(&line, text_string(&raw));
	copy = arena_copy(arena, span_of(text_string(&line)));
	text_free(&raw);
	text_free(&line);
	return copy;
}

/* Adds what the conversion at SPEC inserts, unless that is text. Returns where it ends. */
static const char *add_figure(const char *spec, va_list *args, struct text *out)
{
	const size_t length = strspn(spec, "0123456789.*lz");
	const bool is_long = memchr(spec, 'l', length) || memchr(spec, 'z', length);
	const char *text;

	if (memchr(spec, '*', length))
		(void)va_arg(*args, int);
	switch (spec[length]) {
	case 's':
		text = va_arg(*args, const char *);
		/* A span need not end with a NUL. Otherwise, this keeps the ending of a plural. */
		text_add(out, !length && (!*text || streq(text, "s")) ? text : "...");
		break;
	case 'u':
		text_printf(out, "%lu",
			    is_long ? va_arg(*args, unsigned long) : va_arg(*args, unsigned));
		break;
	case 'd':
		text_printf(out, "%ld", is_long ? va_arg(*args, long) : va_arg(*args, int));
		break;
	case '%':
		text_add(out, "%");
		break;
	default: /* the arguments that follow can't be told apart */
		text_add(out, "...");
		return spec + strlen(spec);
	}
	return spec + length + 1;
}

static const char *only_figures(struct arena *arena, const char *format, va_list *args)
{
	struct text line = { 0 };
	const char *copy;

	while (*format) {
		const size_t plain = strcspn(format, "%");

		text_append(&line, format, plain);
		format = format[plain] ? add_figure(format + plain + 1, args, &line) : "";
	}
	copy = arena_copy(arena, span_of(text_string(&line)));
	text_free(&line);
	return copy;
}

static bool is_private(const struct finding *finding)
{
	return finding->basis.evidence == EVIDENCE_SCRIPT || finding->rule->flags & RULE_QUOTES_JOB;
}

const char *finding_public_message(const struct finding *finding)
{
	return is_private(finding) ? finding->figures : finding->message;
}

static bool is_same_place(struct place a, struct place b)
{
	return a.line == b.line && (a.file ? streq(a.file, b.file) : !b.file);
}

static bool is_repeat(const struct findings *findings, const struct finding *finding)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *other = &findings->items[i];

		if (other->rule == finding->rule && other->level == finding->level &&
		    (finding->basis.once ||
		     is_same_place(finding->basis.place, other->basis.place)) &&
		    streq(other->message, finding->message))
			return true;
	}
	return false;
}

static bool make_room(struct findings *findings, enum level level)
{
	struct finding *items;

	if (findings->count == FINDINGS_MAX) {
		if (level <= findings_worst(findings))
			return false;
		findings->count--;
	}
	items = realloc(findings->items, (findings->count + 1) * sizeof(*items));
	if (items)
		findings->items = items;
	return items != NULL;
}

void findings_add_at(struct findings *out, const struct rule *rule, enum level level,
		     const char *format, ...)
{
	const struct arena before = out->arena;
	struct finding finding = { rule, level, out->basis };
	va_list args;

	va_start(args, format);
	finding.message = one_line(&out->arena, format, args);
	va_end(args);
	va_start(args, format);
	finding.figures = only_figures(&out->arena, format, &args);
	va_end(args);
	finding.basis.place.file = arena_copy(&out->arena, span_of(out->basis.place.file));
	out->added = !is_repeat(out, &finding) && make_room(out, level);
	if (out->added)
		out->items[out->count++] = finding;
	else
		arena_release(&out->arena, before);
}

struct finding *findings_last(struct findings *findings)
{
	return findings->added ? &findings->items[findings->count - 1] : NULL;
}

void findings_hint(struct findings *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (out->added)
		findings_last(out)->hint = one_line(&out->arena, format, args);
	va_end(args);
}

void findings_copy(struct findings *out, const struct finding *finding)
{
	struct finding *copy;

	out->basis = finding->basis;
	findings_add_at(out, finding->rule, finding->level, "%s", finding->message);
	copy = findings_last(out);
	if (!copy)
		return;
	copy->figures = arena_copy(&out->arena, span_of(finding->figures));
	copy->hint = arena_copy(&out->arena, span_of(finding->hint));
	copy->remark = arena_copy(&out->arena, span_of(finding->remark));
	copy->overridden = finding->overridden;
	copy->would_refuse = finding->would_refuse;
}

void findings_add_fix(struct findings *out, struct finding *finding, const struct fix *fix)
{
	struct fix *copy;

	if (!finding || finding->fix_count == FIXES_MAX || !fix->count ||
	    !(copy = arena_take(&out->arena, sizeof(*copy))))
		return;
	*copy = *fix;
	for (size_t i = 0; i < copy->count; i++) {
		struct origin *origin = &copy->changes[i].origin;

		origin->key = arena_copy(&out->arena, span_of(origin->key));
		origin->place.file = arena_copy(&out->arena, span_of(origin->place.file));
	}
	finding->fixes[finding->fix_count++] = copy;
}

void fix_change(struct findings *out, struct fix *fix, const struct origin *origin, uint64_t number)
{
	if (fix->count < FIX_CHANGES_MAX)
		fix->changes[fix->count++] =
			(struct change){ *origin, arena_printf(&out->arena, "%" PRIu64, number) };
}

void findings_suggest(struct findings *out, const struct origin *origin, uint64_t number)
{
	struct fix fix = { 0 };

	fix_change(out, &fix, origin, number);
	findings_add_fix(out, findings_last(out), &fix);
}

enum level findings_worst(const struct findings *findings)
{
	enum level worst = LEVEL_NOTE;

	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].level > worst)
			worst = findings->items[i].level;
	return worst;
}

void findings_free(struct findings *findings)
{
	free(findings->items);
	arena_release(&findings->arena, (struct arena){ 0 });
	*findings = (struct findings){ 0 };
}
