/* SPDX-License-Identifier: Apache-2.0 */
#include "watch/watcher.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/record.h"
#include "engine/evaluate.h"
#include "node/directory.h"
#include "node/failure_files.h"
#include "report/diagnosis.h"
#include "slurm/commands.h"
#include "watch/question.h"
#include "watch/ranks.h"
#include "watch/spy.h"

#define TICK_MAX_MS 5000
#define TICK_MIN_MS 200
#define TICKS_A_STALL 10
#define REPLY_MS 400	 /* for the ranks to answer */
#define ROLL_POLL_MS 500 /* between looks at the answers to this node's own call */
#define ROLL_WAIT_MS 30000
#define RECALL_MS 60000	     /* between calls, while a rank does long work */
#define SURVIVAL_MS 10000    /* ranks that outlive a failure by less than this only follow it */
#define DEAD_MOUNT_MS 300000 /* each look at a mount that hangs may leave a process behind */

/* What has been said, so that no node repeats it. Each is a directory among the questions. */
enum told { TOLD_STALL, TOLD_TIMEOUT, TOLD_DEATH, TOLD_COUNT };
static const char *const told_names[] = { "told-stall", "told-timeout", "told-death" };

/* Its times are by the clock of `ranks`, and 0 is never. */
struct watcher {
	const struct watcher_config *config;
	struct node_ranks ranks;
	int64_t clock_us;
	uint64_t began_s; /* by the node's clock */
	bool is_over;
	uint64_t tick_due_ms, share_due_ms, call_due_ms;
	bool is_shared;	    /* the step's directory answers */
	uint64_t called_ms; /* when this node called the roll that is still open */
	uint64_t roll_seen_ms;
	uint64_t failure_ms; /* when it first saw the record of one */
	bool has_records, has_roll;
	bool told[TOLD_COUNT];	      /* by any node */
	uint64_t told_ms[TOLD_COUNT]; /* by this one */
	uint64_t cleared_ms;
};

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static void say(const struct text *lines)
{
	file_write_all(STDERR_FILENO, text_string(lines), lines->length);
}

int watcher_listen(const char *records)
{
	/* An abstract name also reaches a container that has a /dev/shm of its own. */
	struct sockaddr_un address = { AF_UNIX };
	const size_t length = strlen(records);
	const int fd = length < sizeof(address.sun_path) - 1
			       ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
			       : -1;

	if (fd < 0)
		return -1;
	memcpy(address.sun_path + 1, records, length + 1);
	if (bind(fd, (struct sockaddr *)&address,
		 (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0 &&
	    listen(fd, WATCHED_MAX) == 0)
		return fd;
	close(fd);
	return -1;
}

/* Slurm suspends the watcher with the job, so a long gap in the clock is not the ranks' delay. */
static void advance_clock(struct watcher *watcher)
{
	const uint64_t elapsed_ms = (uint64_t)(monotonic_us() - watcher->clock_us) / 1000;

	watcher->clock_us += (int64_t)elapsed_ms * 1000;
	watcher->ranks.now_ms += least(elapsed_ms, 2 * watcher->ranks.tick_ms);
}

static void describe_node(const struct watcher *watcher, bool with_spy, struct text *out)
{
	const struct node_state node = { watcher->config->nodes, watcher->config->denies_profile,
					 watcher->config->limit.ms };
	const struct node_ranks *ranks = &watcher->ranks;
	struct rank_state *states = calloc(ranks->count + 1, sizeof(*states));
	struct arena arena = { 0 };
	size_t count = 0;

	if (!states)
		return;
	for (size_t i = 0; i < ranks->count; i++)
		count += ranks_state(ranks, &ranks->items[i], &states[count]);
	if (with_spy)
		spy_find_lines(states, count, watcher->config->path, &arena);
	record_write_named(NODE_RECORD, node_fields, &node, out);
	for (size_t i = 0; i < count; i++)
		record_write_named(RANK_RECORD, rank_fields, &states[i], out);
	arena_release(&arena, (struct arena){ 0 });
	free(states);
}

/* It is not renewed once the step is being ended, since it is to show what came before. */
static void remember(const struct watcher *watcher)
{
	struct last_seen *last = watcher->config->last_seen;
	struct text records = { 0 };

	if (last->is_cancelled)
		return;
	describe_node(watcher, false, &records);
	memcpy(last->records, text_string(&records),
	       least(records.length + 1, sizeof(last->records)));
	text_free(&records);
}

/* Waits for at most WAIT_MS, and takes in whatever has come by then. */
static void listen_once(struct watcher *watcher, uint64_t wait_ms)
{
	enum { CONTROL, LISTENER, RANKS };
	struct node_ranks *ranks = &watcher->ranks;
	const size_t count = ranks->count;
	struct pollfd fds[RANKS + WATCHED_MAX] = { { watcher->config->control, POLLIN },
						   { watcher->config->listener, POLLIN } };
	char byte;

	for (size_t i = 0; i < count; i++)
		fds[RANKS + i] = (struct pollfd){ ranks->items[i].fd, POLLIN };
	poll(fds, RANKS + count, (int)wait_ms);
	advance_clock(watcher);
	for (size_t i = 0; i < count; i++)
		if (fds[RANKS + i].revents)
			ranks_hear(ranks, &ranks->items[i]);
	if (fds[LISTENER].revents)
		ranks_accept(ranks, fds[LISTENER].fd);
	if (fds[CONTROL].revents)
		watcher->is_over = read(fds[CONTROL].fd, &byte, 1) != 1 ||
				   send(fds[CONTROL].fd, &byte, 1, MSG_NOSIGNAL) != 1;
}

static void ask_ranks(struct watcher *watcher, const char *profile)
{
	struct node_ranks *ranks = &watcher->ranks;
	const uint64_t end_ms = ranks->now_ms + least(REPLY_MS, ranks->tick_ms);

	ranks_ask(ranks, profile);
	for (size_t i = 0; i < ranks->count; i++)
		while (ranks->items[i].owes_answer && ranks->now_ms < end_ms && !watcher->is_over)
			listen_once(watcher, end_ms - ranks->now_ms);
}

static void answer(struct watcher *watcher, const char *question)
{
	const struct watcher_config *config = watcher->config;
	const char *profile = after_prefix(question, QUESTION_PROFILE);
	struct text records = { 0 };

	if (streq(question, QUESTION_LOOK)) {
		if (config->look_at_node)
			config->look_at_node(&records);
		say(&records);
		text_free(&records);
	} else {
		ask_ranks(watcher, config->denies_profile ? NULL : profile);
		describe_node(watcher, true, &records);
	}
	question_answer(config->shared_prefix, question, watcher->ranks.node, &records);
	text_free(&records);
}

static void take_entry(const char *name, void *data)
{
	struct watcher *watcher = data;

	watcher->has_records |= failures_is_record(name);
	watcher->has_roll |= streq(name, QUESTION_ROLL);
	for (int i = 0; i < TOLD_COUNT; i++)
		watcher->told[i] |= streq(name, told_names[i]);
	if (after_prefix(name, QUESTION) &&
	    !question_is_answered(watcher->config->shared_prefix, name, watcher->ranks.node))
		answer(watcher, name);
}

static uint64_t recall_ms(const struct watcher *watcher)
{
	return least(RECALL_MS, watcher->config->limit.ms / 4);
}

/* While all is well, the step's directory does not exist, and finding that out is the only read. */
static void read_shared(struct watcher *watcher)
{
	const char *prefix = watcher->config->shared_prefix;
	const uint64_t now = watcher->ranks.now_ms;
	struct directory_probe probe;
	struct text path = { 0 };

	if (!prefix || now < watcher->share_due_ms)
		return;
	text_printf(&path, "%s" DIAGNOSE_FAILURES, prefix);
	probe = directory_probe(text_string(&path), false);
	text_free(&path);
	watcher->is_shared = !probe.is_silent;
	watcher->has_records = watcher->has_roll = false;
	for (int i = 0; i < TOLD_COUNT; i++)
		watcher->told[i] = watcher->told_ms[i] != 0;
	if (probe.is_silent)
		watcher->share_due_ms = now + DEAD_MOUNT_MS;
	else if (probe.inode)
		question_list(prefix, take_entry, watcher);
	if (watcher->has_records && !watcher->failure_ms)
		watcher->failure_ms = now;
	if (!watcher->has_roll) {
		watcher->roll_seen_ms = 0;
		return;
	}
	watcher->call_due_ms = now + recall_ms(watcher);
	if (!watcher->roll_seen_ms)
		watcher->roll_seen_ms = now;
	else if (now - watcher->roll_seen_ms > 3 * (uint64_t)ROLL_WAIT_MS) /* its judge has died */
		question_withdraw(prefix, QUESTION_ROLL);
}

static bool has_finding(const struct verdict *verdict, int rule)
{
	for (size_t i = 0; i < verdict->findings.count; i++)
		if (verdict->findings.items[i].rule == &diagnose_rules[rule])
			return true;
	return false;
}

static void cancel(const struct watcher_config *config, struct text *lines)
{
	const char *const argv[] = { SLURM_BINDIR "/scancel", config->cancel_id, NULL };
	struct error error;

	text_printf(lines, "trainrig: cancelling %s, as --train-stall or the site's policy asks\n",
		    config->cancel_id);
	say(lines);
	text_free(lines);
	if (slurm_command_run(config->slurm_conf, argv, &error) < 0)
		text_printf(lines, "trainrig: cannot cancel it: %s\n", error.text);
}

static void tell(struct watcher *watcher, enum told what, const struct verdict *verdict,
		 bool is_whole)
{
	const struct watcher_config *config = watcher->config;
	const bool is_alike = has_finding(verdict, RULE_DIAGNOSE_ALIKE);
	const bool cancels =
		what == TOLD_STALL && config->limit.cancels && config->cancel_id && is_whole;
	struct text lines = { 0 };

	watcher->told[what] = true;
	watcher->told_ms[what] = watcher->ranks.now_ms;
	if (watcher->is_shared && config->nodes > 1)
		question_ask(config->shared_prefix, told_names[what], NULL);
	print_diagnosis(verdict, &lines);
	if (!is_whole)
		text_printf(&lines,
			    "trainrig:   this covers only the ranks on %s, since the nodes can't "
			    "reach each other through the job's directory\n",
			    watcher->ranks.node);
	/* After a cancellation, slurmstepd looks at each node itself. */
	if (cancels)
		cancel(config, &lines);
	else if (is_alike && watcher->is_shared && config->nodes > 1)
		question_ask(config->shared_prefix, QUESTION_LOOK, NULL);
	else if (is_alike && config->look_at_node)
		config->look_at_node(&lines);
	say(&lines);
	text_free(&lines);
}

/* A ROLL that is not whole has only this node's answer, of several. */
static void judge(struct watcher *watcher, struct roll *roll, bool is_whole)
{
	const struct watcher_config *config = watcher->config;
	struct failure_list failures = { watcher->began_s };
	struct facts facts = *config->job;
	struct verdict verdict;

	roll->stall_ms = config->limit.ms;
	if (watcher->has_records && !watcher->told[TOLD_DEATH])
		failure_list_read(&failures, config->shared_prefix);
	facts.exit_facts = (struct exit_facts){ .failures = failures.items,
						.failure_count = failures.count,
						.roll = roll,
						.is_running = true };
	evaluate(&facts, config->policy, &verdict);
	if (has_finding(&verdict, RULE_DIAGNOSE_FIRST))
		tell(watcher, TOLD_DEATH, &verdict, is_whole);
	else if (has_finding(&verdict, RULE_DIAGNOSE_STALL) && !watcher->told[TOLD_STALL])
		tell(watcher, TOLD_STALL, &verdict, is_whole);
	else if (has_finding(&verdict, RULE_DIAGNOSE_TIMEOUT) && !watcher->told[TOLD_TIMEOUT])
		tell(watcher, TOLD_TIMEOUT, &verdict, is_whole);
	/* Records that name no cause now will name none later, so they call no further roll. */
	if (failures.count && !watcher->told[TOLD_DEATH])
		watcher->told_ms[TOLD_DEATH] = watcher->ranks.now_ms;
	watcher->call_due_ms = watcher->ranks.now_ms + recall_ms(watcher);
	verdict_free(&verdict);
	failure_list_free(&failures);
	roll_free(roll);
}

static bool has_untold_death(const struct watcher *watcher)
{
	const uint64_t limit_ms = watcher->config->limit.ms;

	return watcher->has_records && !watcher->told[TOLD_DEATH] &&
	       watcher->ranks.now_ms - watcher->failure_ms >=
		       (limit_ms ? least(SURVIVAL_MS, limit_ms) : SURVIVAL_MS);
}

/* No other node is troubled while a rank here is at work, unless a collective is to time out. */
static bool has_reason_to_call(const struct watcher *watcher)
{
	const struct node_ranks *ranks = &watcher->ranks;
	const uint64_t limit_ms = watcher->config->limit.ms;
	bool is_late = false, is_at_work = false, nears_timeout = false, has_any = false;
	struct rank_state rank;

	for (size_t i = 0; i < ranks->count; i++) {
		if (!ranks_state(ranks, &ranks->items[i], &rank) ||
		    rank.condition == CONDITION_ENDED ||
		    (rank.is_launcher && rank.activity != ACTIVITY_RENDEZVOUS))
			continue;
		has_any = true;
		is_late |= rank.idle_ms >= limit_ms &&
			   (rank_trains(&rank) || rank.activity == ACTIVITY_LOADER);
		is_at_work |= rank.quiet_ms < limit_ms / 2;
		nears_timeout |= rank_nears_timeout(&rank, rank.timeout_ms);
	}
	if (has_any && has_untold_death(watcher))
		return true;
	return limit_ms && !watcher->told[TOLD_STALL] &&
	       ((is_late && !is_at_work) || (nears_timeout && !watcher->told[TOLD_TIMEOUT]));
}

static void call_roll(struct watcher *watcher)
{
	const struct watcher_config *config = watcher->config;
	struct text records = { 0 };
	struct roll roll = { 0 };

	if (config->nodes > 1 && watcher->is_shared) {
		if (question_ask(config->shared_prefix, QUESTION_ROLL, NULL) == 0) {
			watcher->called_ms = watcher->ranks.now_ms;
			answer(watcher, QUESTION_ROLL);
			return;
		}
		if (errno == EEXIST)
			return;
	}
	describe_node(watcher, true, &records);
	roll_add(&roll, text_string(&records));
	text_free(&records);
	judge(watcher, &roll, config->nodes == 1);
}

/* A node whose tasks have ended never answers, but a file server's cache may only delay one. */
static void close_roll(struct watcher *watcher)
{
	const struct watcher_config *config = watcher->config;
	const uint64_t wait_ms = has_untold_death(watcher) ? 2 * watcher->ranks.tick_ms
							   : least(ROLL_WAIT_MS, config->limit.ms);
	struct roll roll = { 0 };

	if (question_count_answers(config->shared_prefix, QUESTION_ROLL) < config->nodes &&
	    watcher->ranks.now_ms - watcher->called_ms < wait_ms)
		return;
	question_collect(config->shared_prefix, QUESTION_ROLL, &roll);
	judge(watcher, &roll, true);
	question_withdraw(config->shared_prefix, QUESTION_ROLL);
	watcher->called_ms = 0;
}

/* Takes back what this node has said of a delay, so that the next one is told too. */
static void retract(struct watcher *watcher, uint64_t before_ms)
{
	static const char advances[] = "trainrig: the job advances again\n";

	for (int i = TOLD_STALL; i <= TOLD_TIMEOUT; i++) {
		if (!watcher->told_ms[i] || watcher->told_ms[i] >= before_ms)
			continue;
		if (i == TOLD_STALL && !watcher->is_over)
			file_write_all(STDERR_FILENO, advances, strlen(advances));
		watcher->told[i] = false;
		watcher->told_ms[i] = 0;
		if (watcher->is_shared && watcher->config->nodes > 1) {
			question_withdraw(watcher->config->shared_prefix, QUESTION_LOOK);
			question_withdraw(watcher->config->shared_prefix, told_names[i]);
		}
	}
}

static void tick(struct watcher *watcher)
{
	const struct watcher_config *config = watcher->config;
	struct node_ranks *ranks = &watcher->ranks;

	watcher->tick_due_ms = ranks->now_ms + ranks->tick_ms;
	ask_ranks(watcher, NULL);
	ranks_observe(ranks);
	remember(watcher);
	if (watcher->is_over || config->last_seen->is_cancelled)
		return;
	/* A job whose later program trains has survived the errors from before that began. */
	if (ranks->restarted_ms > watcher->cleared_ms) {
		failures_forget(config->local_prefix, ranks->now_ms - ranks->restarted_ms);
		watcher->cleared_ms = ranks->restarted_ms;
	}
	read_shared(watcher);
	retract(watcher, ranks->advanced_ms);
	if (!watcher->called_ms && ranks->now_ms >= watcher->call_due_ms &&
	    has_reason_to_call(watcher))
		call_roll(watcher);
}

void watcher_run(const struct watcher_config *config)
{
	struct watcher *watcher = calloc(1, sizeof(*watcher));
	struct node_ranks *ranks;

	if (!watcher)
		return;
	watcher->config = config;
	watcher->clock_us = monotonic_us();
	watcher->began_s = (uint64_t)time(NULL);
	ranks = &watcher->ranks;
	ranks->node = config->job->allocation.node;
	ranks->tick_ms = config->limit.ms ? least(TICK_MAX_MS, config->limit.ms / TICKS_A_STALL)
					  : TICK_MAX_MS;
	ranks->tick_ms = ranks->tick_ms < TICK_MIN_MS ? TICK_MIN_MS : ranks->tick_ms;
	ranks->now_ms = 1;
	watcher->tick_due_ms = ranks->tick_ms;
	while (!watcher->is_over) {
		const uint64_t wait_ms =
			watcher->tick_due_ms - least(watcher->tick_due_ms, ranks->now_ms);

		listen_once(watcher, watcher->called_ms ? least(wait_ms, ROLL_POLL_MS) : wait_ms);
		if (!watcher->is_over && ranks->now_ms >= watcher->tick_due_ms)
			tick(watcher);
		if (!watcher->is_over && watcher->called_ms)
			close_roll(watcher);
	}
	if (watcher->called_ms)
		question_withdraw(config->shared_prefix, QUESTION_ROLL);
	retract(watcher, UINT64_MAX);
	free(watcher);
}
