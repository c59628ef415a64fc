/* SPDX-License-Identifier: Apache-2.0 */
#include "watch/ranks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/record.h"

#define MESSAGE_MAX 16384
#define SILENT_TICKS 2
#define SAMPLES_A_TICK 25
#define ANCESTORS_MAX 16
#define PACE_WINDOW_MS 300000
#define EXIT_MS 60000 /* a Python that has loaded a trainer takes many seconds to shut down */
#define LARGE_WRITE (4 << 20)

/* Less than these, in each millisecond, is what idle workers, loggers and polls use. */
#define WORK_BYTES 100
#define WORK_CPU_SHARE 20

static void forget(struct node_ranks *ranks, struct watched *rank)
{
	if (rank->fd >= 0)
		close(rank->fd);
	arena_release(&rank->arena, (struct arena){ 0 });
	*rank = ranks->items[--ranks->count];
}

void ranks_accept(struct node_ranks *ranks, int listener)
{
	const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (fd < 0)
		return;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != geteuid() ||
	    ranks->count == WATCHED_MAX) {
		close(fd);
		return;
	}
	ranks->items[ranks->count++] = (struct watched){ fd,
							 peer.pid,
							 .connected_ms = ranks->now_ms,
							 .heard_ms = ranks->now_ms,
							 .progress_ms = ranks->now_ms,
							 .work_ms = ranks->now_ms,
							 .written = proc_written(peer.pid) };
}

static bool is_rank(const struct watched *rank)
{
	return rank->has_spoken && (!rank->said.is_child || rank_trains(&rank->said));
}

/* Any program may start ranks, such as a script that calls torch.multiprocessing.spawn(). */
static void mark_ancestors(struct node_ranks *ranks, pid_t pid)
{
	for (int depth = 0; pid > 1 && depth < ANCESTORS_MAX; depth++) {
		pid = proc_read(pid).parent;
		for (size_t i = 0; i < ranks->count; i++)
			ranks->items[i].has_ranks_below |= ranks->items[i].pid == pid;
	}
}

/* Ranks that have ended belong to an earlier program, or to an earlier try of this one. */
static void hide_ended(struct node_ranks *ranks)
{
	for (size_t i = 0; i < ranks->count; i++)
		if (ranks->items[i].fd < 0)
			ranks->items[i].has_spoken = false;
}

static void note_steps(struct node_ranks *ranks, struct watched *rank, uint64_t steps)
{
	const uint64_t now = ranks->now_ms;

	/* The first steps are slow, so the pace is measured from the first report that has any. */
	if (!rank->pace_from[0].steps || steps < rank->pace_from[1].steps) {
		rank->pace_from[0].ms = now;
		rank->pace_from[0].steps = steps;
		rank->pace_from[1] = rank->pace_from[0];
		if (rank->connected_ms > ranks->restarted_ms)
			ranks->restarted_ms = rank->connected_ms;
	} else if (now - rank->pace_from[1].ms > PACE_WINDOW_MS) {
		rank->pace_from[0] = rank->pace_from[1];
		rank->pace_from[1].ms = now;
		rank->pace_from[1].steps = steps;
	}
	rank->stepped_ms = ranks->advanced_ms = now;
}

static void take_report(struct node_ranks *ranks, struct watched *rank, struct span body)
{
	const bool was_rank = is_rank(rank);
	struct rank_state said = { 0 };
	struct arena arena = { 0 };

	if (record_read_named(body, rank_fields, &said, &arena) < 0) {
		arena_release(&arena, (struct arena){ 0 });
		return;
	}
	if (said.steps != rank->said.steps)
		note_steps(ranks, rank, said.steps);
	/* A rank is compared only with itself, since ranks may well count differently. */
	if (said.steps != rank->said.steps || said.collectives != rank->said.collectives ||
	    (said.activity == ACTIVITY_RENDEZVOUS) != (rank->said.activity == ACTIVITY_RENDEZVOUS))
		rank->progress_ms = rank->work_ms = ranks->now_ms;
	else if (said.moves && said.activity != ACTIVITY_RENDEZVOUS)
		rank->work_ms = ranks->now_ms;
	arena_release(&rank->arena, (struct arena){ 0 });
	rank->arena = arena;
	rank->said = said;
	rank->has_spoken = true;
	if (!was_rank && is_rank(rank)) {
		mark_ancestors(ranks, rank->pid);
		hide_ended(ranks);
	}
}

void ranks_hear(struct node_ranks *ranks, struct watched *rank)
{
	char message[MESSAGE_MAX];
	const ssize_t length = recv(rank->fd, message, sizeof(message), 0);
	struct span rest = { message, length > 0 ? (size_t)length : 0 }, kind, body;

	if (length < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	/* A rank that ends with a question unread resets the connection before its last words. */
	if (length < 0 && errno == ECONNRESET)
		return;
	rank->owes_answer = false;
	rank->heard_ms = ranks->now_ms;
	if (length <= 0) {
		close(rank->fd);
		rank->fd = -1;
		rank->has_spoken &= rank_trains(&rank->said) && !rank->said.is_launcher;
	} else if (!record_next(&rest, &kind, &body)) {
		return;
	} else if (span_is(kind, RANK_RECORD)) {
		take_report(ranks, rank, body);
	} else if (span_is(kind, "leaving")) {
		/* By the counts of its last report, every other rank would seem to wait for it. */
		rank->said.groups = NULL;
		rank->said.activity = ACTIVITY_OTHER;
		record_read_named(body, rank_fields, &rank->said, &rank->arena);
		rank->is_leaving = true;
		rank->work_ms = ranks->now_ms;
	} else if (span_is(kind, "unwatched")) {
		rank->has_spoken = false;
	}
}

static bool stands_still(const struct node_ranks *ranks, const struct watched *rank)
{
	return is_rank(rank) && !rank->said.is_launcher &&
	       ranks->now_ms - rank->progress_ms > ranks->tick_ms * 3 / 2;
}

void ranks_ask(struct node_ranks *ranks, const char *profile)
{
	for (size_t i = ranks->count; i-- > 0;) {
		struct watched *rank = &ranks->items[i];
		const uint64_t pause_ms = ranks->tick_ms / SAMPLES_A_TICK + 1;
		struct text order = { 0 };

		if (rank->fd < 0 && !rank->has_spoken)
			forget(ranks, rank);
		else if (rank->fd >= 0 && !rank->is_leaving && (!rank->owes_answer || profile)) {
			/* Stacks are sampled only while nothing cheaper shows progress. */
			text_printf(&order, "%s %" PRIu64 " %s", profile ? "profile" : "report",
				    stands_still(ranks, rank) ? pause_ms : 0,
				    profile ? profile : "");
			rank->owes_answer =
				send(rank->fd, text_string(&order), order.length, MSG_NOSIGNAL) > 0;
		}
		text_free(&order);
	}
}

static bool is_silent(const struct node_ranks *ranks, const struct watched *rank)
{
	return rank->owes_answer && ranks->now_ms - rank->heard_ms > SILENT_TICKS * ranks->tick_ms;
}

static bool grew(uint64_t before, uint64_t after, uint64_t by)
{
	return after > before && after - before > by;
}

/*
 * A rank's own CPU time is no sign of work, since a wait for a GPU spins. Loggers and monitors are
 * always at work, so threads and children count only while the main thread waits for them.
 */
static bool has_worked(const struct node_ranks *ranks, const struct watched *rank,
		       const struct usage *now, char state)
{
	const struct usage *before = &rank->usage;
	const uint64_t ms = ranks->now_ms - rank->sampled_ms, cpu_ms = ms / WORK_CPU_SHARE + 10;
	const enum activity activity = rank->said.activity;
	const bool is_unknown = is_silent(ranks, rank);
	const bool children_work = grew(before->child_cpu_ms, now->child_cpu_ms, cpu_ms) ||
				   grew(before->all_bytes, now->all_bytes, ms * WORK_BYTES);

	if (rank->is_leaving && ranks->now_ms - rank->heard_ms < EXIT_MS)
		return true;
	if (!is_unknown && (activity == ACTIVITY_COLLECTIVE || activity == ACTIVITY_RENDEZVOUS))
		return false;
	if (grew(before->main_bytes, now->main_bytes, ms * WORK_BYTES) ||
	    grew(before->resident, now->resident, ms * WORK_BYTES))
		return true;
	if (now->waits_for_child || rank->is_leaving)
		return children_work;
	if (activity == ACTIVITY_COMPILING && grew(before->main_cpu_ms, now->main_cpu_ms, cpu_ms))
		return true;
	/* One write() or fsync() to a slow server moves no counter until it returns. */
	if (activity == ACTIVITY_SAVING && state == 'D')
		return true;
	if (is_unknown || activity == ACTIVITY_OTHER)
		return false;
	return children_work || (activity != ACTIVITY_LOADER &&
				 grew(before->thread_cpu_ms, now->thread_cpu_ms, 4 * cpu_ms));
}

static void note_write(const struct node_ranks *ranks, struct watched *rank)
{
	const uint64_t written = proc_written(rank->pid);

	if (grew(rank->written, written, LARGE_WRITE)) {
		rank->write_ms = ranks->now_ms;
		rank->write_steps = rank->said.steps;
	}
	rank->written = written;
}

void ranks_observe(struct node_ranks *ranks)
{
	struct process_table table = { 0 };

	for (struct watched *rank = ranks->items; rank < ranks->items + ranks->count; rank++) {
		struct process process;
		struct usage usage;

		if (rank->fd < 0 || !is_rank(rank))
			continue;
		process = proc_read(rank->pid);
		rank->is_stopped = process.state == 'T' || process.state == 't';
		note_write(ranks, rank);
		if (!stands_still(ranks, rank)) {
			rank->sampled_ms = 0;
			continue;
		}
		if (!table.items)
			table = proc_list();
		usage = proc_usage(rank->pid, &table);
		if (rank->sampled_ms && has_worked(ranks, rank, &usage, process.state))
			rank->work_ms = ranks->now_ms;
		rank->spins = grew(rank->usage.main_cpu_ms, usage.main_cpu_ms,
				   (ranks->now_ms - rank->sampled_ms) / WORK_CPU_SHARE);
		rank->usage = usage;
		rank->sampled_ms = ranks->now_ms;
	}
	free(table.items);
}

static enum condition condition_of(const struct node_ranks *ranks, const struct watched *rank)
{
	if (rank->fd < 0)
		return CONDITION_ENDED;
	if (rank->is_stopped)
		return CONDITION_STOPPED;
	if (rank->is_leaving)
		return CONDITION_EXITING;
	return is_silent(ranks, rank) ? CONDITION_SILENT : CONDITION_ANSWERS;
}

bool ranks_state(const struct node_ranks *ranks, const struct watched *rank, struct rank_state *out)
{
	const uint64_t paced_steps = rank->said.steps - rank->pace_from[0].steps;

	*out = rank->said;
	out->is_launcher |= rank->has_ranks_below && !rank_trains(out);
	out->node = ranks->node;
	out->pid = (unsigned)rank->pid;
	out->condition = condition_of(ranks, rank);
	out->spins = rank->spins;
	out->idle_ms = ranks->now_ms - rank->progress_ms;
	out->quiet_ms = ranks->now_ms - rank->work_ms;
	if (rank->pace_from[0].steps && paced_steps)
		out->step_us = (rank->stepped_ms - rank->pace_from[0].ms) * 1000 / paced_steps;
	out->has_written = rank->write_ms != 0;
	out->write_age_ms = ranks->now_ms - rank->write_ms;
	out->write_steps = rank->write_steps;
	/* Its last report is from before it froze, and would name the wrong line. */
	if (out->condition != CONDITION_ANSWERS) {
		out->file = out->function = out->call = NULL;
		out->line = 0;
		out->activity = ACTIVITY_OTHER;
	}
	return is_rank(rank);
}
