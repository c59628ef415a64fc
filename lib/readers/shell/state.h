/* SPDX-License-Identifier: Apache-2.0 */
/* What the reader's own files share. */
#pragma once

#include <setjmp.h>

#include "base/arena.h"
#include "base/text.h"
#include "readers/shell/syntax.h"
#include "readers/shell/variables.h"

/* Marks inside values and half-expanded words. In a script's own text they read as holes. */
#define MARK_END '\003'	       /* ends an array's element, or a field */
#define MARK_SOFT '\004'       /* a blank that is there only if the hole after it isn't empty */
#define MARK_SOFT_SPLIT '\005' /* the same, unquoted */
#define MARK_QUOTED '\006'     /* keeps an empty field */

static inline bool is_mark(char c)
{
	return c >= HOLE_ARGS && c <= HOLE_WORD;
}

/* Where in the script's control flow the reader is. A subshell works on a copy. */
struct flow {
	bool uncertain;	    /* commands here may not be meant to run */
	bool conditional;   /* inside a branch or a loop */
	bool repeats;	    /* inside a loop or a function, so values may differ the next time */
	bool in_round;	    /* inside a loop whose rounds are read one by one */
	bool after_failure; /* to the right of || */
	bool has_fallback;  /* to the left of ||, and of more than an exit */
	bool is_apart;	    /* from the main shell */
	bool nounset;	    /* set -u is in force for certain */
	bool in_function;
	bool background;
	bool skipped;	  /* a break or an error may have skipped this: assignments are unknown */
	bool failed;	  /* it was an error, which skips the rest of the line, loops and all */
	bool may_be_over; /* the script may have ended well before this */
	bool over;
	bool exports_all;
	bool returned;		/* `over` holds for this function or sourced file alone */
	bool may_have_returned; /* so the rest of it is skipped */
	bool can_return;
	struct frame *frame; /* of the function that was called last, or NULL */
};

static inline bool in_loop(const struct flow *flow)
{
	return flow->repeats || flow->in_round;
}

struct shell {
	const struct shell_client *client;
	struct variables variables;
	struct flow flow;
	bool has_functions, has_trap;
	bool functions_end;   /* calling one may end the script */
	struct text printed;  /* by the client's output() */
	struct arena scratch; /* syntax and words of the current command */
	struct text buffer;   /* a stack of words being expanded */
	size_t expanded;
	unsigned depth, line;
	enum shell_end end;
	jmp_buf *escape;
};

/* Leaves for the nearest entry point, never across a client's frame. Arenas hold all memory. */
_Noreturn void shell_stop(struct shell *shell, enum shell_end end);

void *shell_take(struct shell *shell, struct arena *arena, size_t size);
#define NEW(shell, type) ((type *)shell_take((shell), &(shell)->scratch, sizeof(type)))

/* A NUL-ended copy that lasts for the current command. */
char *shell_copy(struct shell *shell, struct span text);

/* Text that is searched and not copied counts for this much less, which still bounds the time. */
#define COMPARISON_DISCOUNT 64

/* Counts a level of nesting, or bytes of expansion, against the limits. */
void shell_descend(struct shell *shell);
void shell_ascend(struct shell *shell);
void shell_charge(struct shell *shell, size_t bytes);

/* The hole that covers TEXT. */
char shell_hole_for(const struct shell *shell, struct span text);

/* Reads TEXT in the current shell. False if its syntax is bad. */
bool shell_eval(struct shell *shell, const char *text);

/* Reads FILE, or a function's body, in the current shell, up to its end or a return. */
void shell_include(struct shell *shell, const struct shell_file *file);

/* The commands of TEXT, or NULL if its syntax is bad. */
const struct node *shell_parse(struct shell *shell, struct span text);

/* substitute.c: what the commands in PART print, less the last newlines. NULL if unknown. */
const char *substitute(struct shell *shell, const struct part *part);

/* expand.c. Results last for the current command. */
struct fields {
	const char **items;
	size_t count, capacity;
};

void fields_add(struct shell *shell, struct fields *fields, const char *field);
void expand_fields(struct shell *shell, const struct part *parts, struct fields *out);
const char *expand_string(struct shell *shell, const struct part *parts);
const char *expand_assigned(struct shell *shell, const struct part *parts);

/* True if IFS is known to be bash's own. */
bool default_separators(struct shell *shell);

/* For text that bash may never expand, or expands in a child: what it assigns is unknown. */
const char *expand_perhaps(struct shell *shell, const struct part *operand);

/* Turns each SOFT mark into BOUNDARY where a word ends there either way, and else into a hole. */
void resolve_soft(char *text, char soft, char boundary);

/* arithmetic.c. False if the value is unknown. */
bool arithmetic_evaluate(struct shell *shell, const char *expression, int64_t *value);

/* condition.c. Changes nothing. In a loop all is unknown, since values may differ. */
enum truth { TRUTH_UNKNOWN, TRUTH_NO, TRUTH_YES };
enum truth condition_decide(struct shell *shell, const struct node *list);

/* The same for NODE alone, whatever follows it. */
enum truth condition_decide_one(struct shell *shell, const struct node *node);

/* Does one of an arm's PATTERNS match the SUBJECT of its case? */
enum truth condition_match(struct shell *shell, const struct word *subject,
			   const struct word *patterns);

/* simple.c */
void run_simple(struct shell *shell, const struct node *node);
void report_redirects(struct shell *shell, const struct node *node);

void expand_argument(struct shell *shell, const struct word *word, struct fields *out);
void assign_all(struct shell *shell, const struct word *words, bool for_command);

/* calls.c */
void function_define(struct shell *shell, const struct node *node);
void function_call(struct shell *shell, const struct node *node, const struct fields *words);
void source_file(struct shell *shell, const char *const *args, size_t count);

/* Has NAME put back when the function that is being called returns. */
void function_keep_local(struct shell *shell, struct span name);

/* builtins.c: what a builtin does to the shell. COMPUTED says that its words hold expansions. */
void run_builtin(struct shell *shell, const char *const *words, size_t count, bool computed);

/* Follows `read -r -d '' NAME <<END`, which keeps a whole document. False for anything else. */
bool run_whole_read(struct shell *shell, const struct fields *words, const char *input);

/* flow.c */
void run_list(struct shell *shell, const struct node *list);

/* Between these two, commands are read as the body of a trap, which may run at any time. */
struct body {
	struct scope scope;
	struct flow flow;
};

struct body body_begin(struct shell *shell);
void body_end(struct shell *shell, const struct body *body);
