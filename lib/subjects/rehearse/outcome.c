/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A job would fail only if four things hold: Python or bash said why it died, the job died of that,
 * the kind of death is on a list, and no guess that bears on it came first.
 */
#include "subjects/rehearse/rehearse.h"

#include <fnmatch.h>
#include <inttypes.h>

#define SPOOLED "/slurm_script: line "

static bool has_word(const char *words, const char *wanted)
{
	struct span word;

	while (next_word(&words, &word))
		if (span_is(word, wanted))
			return true;
	return false;
}

static bool mentions(const char *text, const char *const *phrases)
{
	while (*phrases && !strcasestr(text, *phrases))
		phrases++;
	return *phrases != NULL;
}

static bool is_shared(const struct rehearsal *rehearsal, const char *path)
{
	for (const struct event *event = rehearsal->events; path && event; event = event->next) {
		const char *rest = event->kind == EVENT_SHARED && event->path
					   ? after_prefix(path, event->path)
					   : NULL;

		if (rest && (!*rest || *rest == '/'))
			return true;
	}
	return false;
}

/* Any other command may be one that only the nodes have. */
static bool is_launch(const struct rehearsal *rehearsal, const char *program)
{
	static const char *const launchers[] = { "python", "python[23]*", "torchrun", "accelerate",
						 "deepspeed" };

	if (!program)
		return false;
	if (strchr(program, '/'))
		return *program != '/' || is_shared(rehearsal, program);
	for (size_t i = 0; i < COUNT_OF(launchers); i++)
		if (fnmatch(launchers[i], program, 0) == 0)
			return true;
	return false;
}

/* The deaths that may count. If there is no `doubt`, the guesses up to `voided_by` still make one.
 */
struct kind {
	enum guess voided_by;
	const char *doubt;
};

static struct kind kind_of_exception(const struct rehearsal *rehearsal, const struct event *death)
{
	static const char *const pretended[] = { "cuda", "nvml",    "nccl", "driver",
						 "fake", "backend", "gpu",  NULL };
	static const char *const not_of_keys[] = { "instantiat", "interpolation", "call to target",
						   "locating target", NULL };
	const char *types = death->types;

	if (death->in_system)
		return (struct kind){ .doubt = "a node has its own copy of this Python" };
	if (has_word(types, "FileNotFoundError") && death->path)
		return (struct kind){ GUESS_PEERS, is_shared(rehearsal, death->path)
							   ? NULL
							   : "a node may have that file" };
	/* Hydra derives this from OSError, though it speaks only of a config's name. */
	if (has_word(types, "MissingConfigException"))
		return (struct kind){ GUESS_FILES };
	if (has_word(types, "OSError") || has_word(death->causes, "OSError") ||
	    has_word(types, "MemoryError") || has_word(death->causes, "MemoryError"))
		return (struct kind){ .doubt = "a node's system may answer otherwise" };
	if (has_word(types, "SyntaxError") || has_word(types, "ModuleNotFoundError"))
		return (struct kind){ GUESS_FILES };
	if ((has_word(types, "HydraException") || has_word(types, "OmegaConfBaseException")) &&
	    !mentions(death->text, not_of_keys))
		return (struct kind){ GUESS_SHELL };
	if (mentions(death->text, pretended))
		return (struct kind){ .doubt = "it speaks of what a rehearsal only pretends" };
	if (death->is_raised &&
	    (has_word(types, "ValueError") || has_word(types, "AssertionError") ||
	     has_word(types, "NotImplementedError")))
		return (struct kind){ GUESS_MACHINE };
	return (struct kind){ .doubt = "a rehearsal can cause errors of this kind" };
}

static struct kind kind_of(const struct rehearsal *rehearsal, const struct event *death)
{
	/* For any other complaint, the parser has run code of the program's. */
	static const char *const of_words_alone[] = { "unrecognized arguments",
						      "arguments are required",
						      "invalid choice",
						      "expected one argument",
						      "expected at least one argument",
						      "ambiguous option",
						      "not allowed with",
						      "invalid int value",
						      "invalid float value",
						      "unrecognized options",
						      "required options",
						      NULL };

	switch (death->death) {
	case DEATH_USAGE:
		return (struct kind){ mentions(death->text, of_words_alone) ? GUESS_SHELL
									    : GUESS_MACHINE };
	case DEATH_RENDEZVOUS:
		return (struct kind){ GUESS_SHELL };
	case DEATH_PROGRAM:
		return (struct kind){ GUESS_FILES, is_launch(rehearsal, death->path)
							   ? NULL
							   : "a node may have it" };
	default:
		return kind_of_exception(rehearsal, death);
	}
}

/* An earlier death is a guess too, since that command might have worked on a node. */
static void doubt_by_guesses(const struct rehearsal *rehearsal, const struct event *until,
			     enum guess voided_by, struct outcome *out)
{
	for (const struct event *event = rehearsal->events; event != until; event = event->next) {
		const bool is_guess = event->kind == EVENT_GUESS && event->guess <= voided_by &&
				      !is_shared(rehearsal, event->path);

		if (!is_guess && !(event->kind == EVENT_DEATH && voided_by >= GUESS_FILES))
			continue;
		if (event->script_line && event->script_line != out->script_line)
			error_set(&out->doubt, "at line %u, %s", event->script_line, event->text);
		else
			error_set(&out->doubt, "%s", event->text);
		return;
	}
}

/*
 * The last one. A missing command that is no launcher counts only if it ended the script, and no
 * step had died before.
 */
static const struct event *find_death(const struct rehearsal *rehearsal, const struct event *end)
{
	const struct event *found = NULL;

	for (const struct event *event = rehearsal->events; event; event = event->next)
		if (event->kind == EVENT_DEATH &&
		    (event->death != DEATH_PROGRAM || is_launch(rehearsal, event->path) ||
		     (end->number && event->script_line == end->script_line &&
		      !(found && found->in_step))))
			found = event;
	return found;
}

static void judge_death(const struct rehearsal *rehearsal, const struct event *death,
			const struct event *end, struct outcome *out)
{
	const struct kind kind = kind_of(rehearsal, death);
	const bool passes_on = rehearsal->command && after_prefix(rehearsal->command, "exit");

	*out = (struct outcome){ .script_line = death->script_line, death->place, .death = death };
	error_set(&out->reason, "%s", death->text);
	if (kind.doubt)
		error_set(&out->doubt, "%s", kind.doubt);
	else if (!end->number && !death->in_step)
		error_set(&out->doubt, "the script went on, and ended well");
	else if (end->script_line != death->script_line && !death->in_step && !passes_on)
		error_set(&out->doubt, "the script went on to line %u", end->script_line);
	else
		doubt_by_guesses(rehearsal, death, kind.voided_by, out);
}

/* Takes bash's "SCRIPT: line N: " off the front of LINE. */
static bool skip_bash_prefix(struct span *line, unsigned *number)
{
	const char *at = memmem(line->at, line->length, SPOOLED, strlen(SPOOLED));
	struct span digits, rest;
	uint64_t value;

	if (!at)
		return false;
	at += strlen(SPOOLED);
	if (!span_split((struct span){ at, (size_t)(line->at + line->length - at) }, ':', &digits,
			&rest) ||
	    parse_number(digits, 1, COUNT_MAX, &value, NULL) < 0)
		return false;
	*line = rest;
	*number = (unsigned)value;
	return true;
}

/* With no death on record, only bash's last words can prove anything. */
static void judge_exit(const struct rehearsal *rehearsal, const struct event *end,
		       struct outcome *out)
{
	struct span rest = span_of(end->text), line, last = { 0 }, before = { 0 }, program, cause;
	struct error path;
	bool is_bashs;

	while (span_next(&rest, '\n', &line)) {
		before = line.length ? last : before;
		last = line.length ? line : last;
	}
	is_bashs = last.length && skip_bash_prefix(&last, &out->script_line);
	/* After a syntax error, bash quotes the line. */
	if (is_bashs && *last.at == '`' && before.length &&
	    skip_bash_prefix(&before, &out->script_line))
		last = before;
	span_split(last, ':', &program, &cause);
	error_set(&path, "%.*s", SPAN_ARGS(program));
	error_set(&out->reason, "%.*s", SPAN_ARGS(last));
	if (is_bashs && end->number == 2 &&
	    (after_prefix(path.text, "syntax error") ||
	     after_prefix(path.text, "unexpected EOF"))) {
		doubt_by_guesses(rehearsal, end, GUESS_SHELL, out);
	} else if (is_bashs && (end->number == 126 || end->number == 127) &&
		   is_launch(rehearsal, path.text)) {
		doubt_by_guesses(rehearsal, end, GUESS_FILES, out);
	} else {
		error_set(&out->reason, "the script exited with status %" PRIu64 "%s%.*s",
			  end->number, last.length ? " after: " : "", SPAN_ARGS(last));
		error_set(&out->doubt, "a node may answer otherwise");
	}
}

struct outcome rehearsal_outcome(const struct rehearsal *rehearsal)
{
	const struct event *last = rehearsal->last, *death;
	struct outcome out = { ENDING_STOPPED, last->script_line, last->place };

	if (last->kind != EVENT_END) {
		out.ending = last->kind == EVENT_REACHED ? ENDING_REACHED : ENDING_STOPPED;
		error_set(&out.reason, "%s", last->text);
		return out;
	}
	death = find_death(rehearsal, last);
	if (death) {
		judge_death(rehearsal, death, last, &out);
	} else if (last->number) {
		judge_exit(rehearsal, last, &out);
	} else {
		out.ending = ENDING_REACHED;
		error_set(&out.reason, "the end of the script");
		return out;
	}
	out.ending = out.doubt.text[0] ? ENDING_UNSURE : ENDING_FAILED;
	return out;
}
