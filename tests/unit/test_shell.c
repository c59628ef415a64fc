/* SPDX-License-Identifier: Apache-2.0 */
/* What the shell reader knows, and what it must not claim. test_shell_bash.c asks bash itself. */
#include "readers/shell/shell.h"
#include "tests/unit/unit.h"

/* Lists each certain `run` command as [word][word], with ? for a wild hole and ~ for a tame one. */
static void on_command(void *context, struct shell *shell, const struct shell_command *command)
{
	struct text *seen = context;

	if (command->count > 2 && streq(command->words[0], "bash"))
		shell_read_child(shell, command->words[2], NULL, 0);
	if (!command->count || !streq(command->words[0], "run") || !command->certain)
		return;
	text_separate(seen, " ");
	for (size_t i = 1; i <= command->count; i++) {
		const char *word = i < command->count ? command->words[i] : command->input;

		if (!word)
			break;
		text_add(seen, "[");
		for (; *word; word++)
			text_append(seen,
				    *word == HOLE_ARGS	  ? "?"
				    : *word == HOLE_VALUE ? "~"
							  : word,
				    1);
		text_add(seen, "]");
	}
	if (command->background)
		text_add(seen, "&");
}

static struct shell_inherited inherited(void *context, const char *name)
{
	(void)context;
	if (streq(name, "NODES"))
		return (struct shell_inherited){ "3", true };
	return (struct shell_inherited){ streq(name, "HOME") ? "/home/me" : NULL };
}

static bool matters(struct span text)
{
	return memmem(text.at, text.length, "--tp", 4) != NULL;
}

static enum shell_end read_script(const char *script, struct text *seen, unsigned *line)
{
	const struct shell_client client = { seen, on_command, inherited, matters };

	return shell_read(&client, span_of(script), (const char *[]){ "one", "t wo", NULL }, line);
}

static void expect(const char *script, const char *expected)
{
	struct text seen = { 0 };
	unsigned line;

	assert_int_equal(read_script(script, &seen, &line), SHELL_FINISHED);
	if (!streq(text_string(&seen), expected))
		fail_msg("%s\ngave %s\nnot  %s", script, text_string(&seen), expected);
	text_free(&seen);
}

TEST(follows_assignments_and_quoting)
{
	expect("a=1 b='x  y'; export c=\"$b\"\nrun $a $b \"$c\" \\\n  \\$a '' # $b",
	       "[1][x][y][x  y][$a][]");
	expect("a='--x 1'; a=\"$a --y\"; a+=' 2'; run $a", "[--x][1][--y][2]");
	expect("a=(--x 'p q' # note\n); a+=($1); run \"${a[@]}\" ${#a[@]} ${a[0]}",
	       "[--x][p q][one][3][--x]");
	expect("run ${a:-4} ${HOME:-x} ${a:+y} ${b:=5} $b", "[4][/home/me][5][5]");
	expect("g=8; run $((NODES * g / 4)) $(( ($g + 1) % 2 ? 1 << 4 : 0 ))", "[6][16]");
	expect("shift; run \"$@\" $#", "[t wo][1]");
	expect("a=1; eval \"b=$a; run \\$b\"; run $b", "[1] [1]");
	expect("a=1; run <<E\nx $a \\$a\nE\nrun <<'E'\n$a\nE\n", "[x 1 $a\n] [$a\n]");
}

TEST(takes_the_later_arguments)
{
	expect("run \"${@:2}\"", "[t wo]");
	expect("run ${@:1} x ${@:3}", "[one][t][wo][x]");
	expect("run ${@:0} ${@:1:1} ${@: -1}", "[?][?][?]");
}

TEST(skips_a_loop_that_has_no_round)
{
	expect("a=1; set --; while [ $# -gt 0 ]; do a=$1; shift; done; run $a", "[1]");
	expect("a=1; set --; while getopts a: o; do a=$OPTARG; done; run $a", "[1]");
	expect("a=1; until [ $a = 1 ]; do a=$(x); done; run $a", "[1]");
	expect("a=1; while getopts a: o; do a=$OPTARG; done; run $a", "[?]");
	expect("a=1; until [ $a = 2 ]; do a=$(x); done; run $a", "[?]");
}

#define OPTIONS(arms)                                                                              \
	"a=1 b=2; while [[ $# -gt 0 ]]; do case $1 in " arms " esac; done; run $a $b $#"

TEST(follows_a_loop_over_options)
{
	expect("set -- -a 4 -b; " OPTIONS("-a) a=$2; shift 2;; -b) b=9; shift;;"), "[4][9][0]");
	expect("set -- -b; " OPTIONS("-a) a=$2; shift 2;; -b) b=9; shift;;"), "[1][9][0]");
	expect("set -- -x; " OPTIONS("-a) shift;; *) exit 1;;"), "");
	expect("set -- -a $(x); " OPTIONS("-a) a=$2; shift 2;;"), "[?][2][~]");
	expect("set -- -b -a 4; " OPTIONS("-a) a=$2; shift 2;; -b) shift; break;;"), "[?][2][~]");
	expect("set -- -b; " OPTIONS("-a) a=$2; shift 2;;"), "[?][2][~]");
}

TEST(decides_a_test_of_one_word)
{
	expect("[ x ] && run 1; [ '' ] || run 2; a=; [ -z $a ] && run 3; [ $a ] && run 4",
	       "[1] [2] [3]");
	expect("[ $(x) ] && run 1; [ -z $(x) ] || run 2", "");
}

TEST(read_keeps_a_whole_document)
{
	expect("b=2; read -r -d '' a <<E || true\n  x $b\ny \nE\nrun \"$a\"", "[x 2\ny]");
	expect("read -rd '' a <<E\nx --to=$(y)\nE\nrun \"$a\"", "[x --to=?]");
	expect("read -rd '' a <<E\nx $(y)\nE\nrun \"$a\"", "[?]");
	expect("IFS= read -rd '' a <<<x; read -d '' b <<<x; read -rd '' c <<<x <f; run $a $b $c",
	       "[?][?][?]");
}

TEST(a_child_shell_sees_exported_variables_alone)
{
	expect("a=1; export b=2; c=3 bash -c 'run $a $b $c; b=4'; run $b $c", "[?][2][3] [2][?]");
	expect("a=\"run $(x) 2\"; bash -c \"$a --rank \\$NODES\"", "[?][2][--rank][3]");
	expect("bash -c 'run 1; \"'; run 2", "[2]");
}

TEST(leaves_unknown_what_it_cannot_prove)
{
	expect("a=$(nproc); run $a x`y`z $((a + 1)) $NEVER_SET", "[?][x?z][~][?]");
	expect("a=1; if x; then a=2; fi; run $a", "[~]");
	expect("a=1; case $x in y) a=2;; esac; x && b=1; run $a $b", "[~][~]");
	expect("a=1; for i in 1 2; do a=$i; done; run $a $i", "[2][2]");
	expect("a=1; for i in $x; do a=$i; done; run $a $i", "[?][?]");
	expect("f() { a=2; local b=2; }; a=1 b=1; f; run $a $b", "[2][1]");
	expect("a=1; . ./env.sh; b=2; run $a $b ${c:-3} $HOME $NODES", "[?][2][?][?][3]");
	expect("f() { source x; }; a=1; run $a; f; run $a", "[1] [?]");
	expect("a=1 b=1 c=1; read a; ((b++)); printf -v c x; run $a $b $c", "[?][~][?]");
	expect("IFS=,; a=1,2; run $a \"$a\"", "[?][1,2]");
	expect("run *.txt {a,b} ${HOME%/*}", "[~][~][?]");
}

TEST(keeps_what_a_branch_or_subshell_cannot_change)
{
	expect("a=1; (a=2); a=3 | x; a=4 & run $a", "[1]");
	expect("a='--x 1'; if x; then a=\"$a --y\"; fi; run $a", "[--x][1][~]");
	expect("a='--x 1'; if x; then a=\"$a --tp 2\"; fi; run $a", "[--x][1][?]");
	expect("a=(--x 1); x && a+=(--y); run \"${a[@]}\"", "[--x][1][~]");
	expect("a='--x 1'; x && a+=' --y'; run ${a}0", "[--x][1~~0]");
}

TEST(only_planned_commands_are_certain)
{
	expect("if x; then run 1; else run 2; fi; while x; do run 3; done; f() { run 4; }", "");
	expect("[ -f x ] && run 1; x || run 2; cd x && run 3", "[3]");
	expect("for i in a b; do run 1 $i; x && continue; run 2; done; run 3", "[1][?] [3]");
	expect("x || exit; if x; then exit 1; fi; run 1; exit; run 2", "[1]");
	expect("if x; then exit 0; fi; run 1", "");
	expect("run() { :; }; run 1", "");
	expect("a= b=1; if [ -n \"$a\" ]; then run 1; b=2; else run 2; c=3; fi; run $b $c",
	       "[2] [1][3]");
	expect("if [[ $NODES -eq 1 ]]; then run 1; elif x; then run 2; else run 3; fi", "");
	expect("run 1 | tee log & { run 2; } & run 3", "[1]& [2]& [3]");
}

TEST(follows_called_functions_and_decided_branches)
{
	expect("f() { local a=$1; run $a $b; return; run 9; }; a=1; b=2 f x; run $a $1",
	       "[x][2] [1][one]");
	expect("f() { x && return; a=2; run 1; }; a=1; f; run $a", "[?]");
	expect("f() { a=2; }; a=1; (f); run $a; trap f EXIT; run $a", "[1] [?]");
	expect("case $1 in t*) a=1;; o*|x) a=2;; *) a=3;; esac; run $a", "[2]");
	expect("[[ $* == *--help* || $# -lt 1 ]] && exit 0; [ ! -n \"$1\" ] || a=4; run $a", "[4]");
}

static void expect_end(const char *head, const char *repeated, size_t count, enum shell_end end,
		       unsigned at)
{
	struct text script = { 0 }, seen = { 0 };
	unsigned line;

	text_printf(&script, "run 1\n%s", head);
	while (count--)
		text_add(&script, repeated);
	assert_int_equal(read_script(text_string(&script), &seen, &line), end);
	assert_int_equal(line, at);
	assert_string_equal(text_string(&seen), end == SHELL_TOO_LONG ? "" : "[1]");
	text_free(&script);
	text_free(&seen);
}

TEST(stops_at_its_limits_and_at_bad_syntax)
{
	expect_end("", "# comment\n", SHELL_SCRIPT_MAX / 10 + 1, SHELL_TOO_LONG, 1);
	expect_end("", "{ ", 65, SHELL_TOO_DEEP, 2);
	expect_end("", "${a:-", 65, SHELL_TOO_DEEP, 2);
	expect_end("a='eval $a'; eval $a", "", 0, SHELL_TOO_DEEP, 2);
	expect_end("a=b b=a; x $((a))", "", 0, SHELL_TOO_DEEP, 2);
	expect_end("a=12345678;", " a=$a$a;", 20, SHELL_TOO_MUCH_EXPANSION, 2);
	expect_end("\nfi\nrun 2", "", 0, SHELL_BAD_SYNTAX, 3);
	expect_end("x 'unclosed\n\n", "", 0, SHELL_BAD_SYNTAX, 2);
}

TEST(a_list_that_grows_line_by_line_is_no_expansion)
{
	expect_end("a=\n", "a=\"$a --another-option 1\"\n", 20000, SHELL_FINISHED, 20002);
}

int main(void)
{
	const struct CMUnitTest group[] = {
		cmocka_unit_test(follows_assignments_and_quoting),
		cmocka_unit_test(takes_the_later_arguments),
		cmocka_unit_test(skips_a_loop_that_has_no_round),
		cmocka_unit_test(follows_a_loop_over_options),
		cmocka_unit_test(decides_a_test_of_one_word),
		cmocka_unit_test(read_keeps_a_whole_document),
		cmocka_unit_test(a_child_shell_sees_exported_variables_alone),
		cmocka_unit_test(leaves_unknown_what_it_cannot_prove),
		cmocka_unit_test(keeps_what_a_branch_or_subshell_cannot_change),
		cmocka_unit_test(only_planned_commands_are_certain),
		cmocka_unit_test(follows_called_functions_and_decided_branches),
		cmocka_unit_test(stops_at_its_limits_and_at_bad_syntax),
		cmocka_unit_test(a_list_that_grows_line_by_line_is_no_expansion),
	};

	return cmocka_run_group_tests(group, NULL, NULL);
}
