/* SPDX-License-Identifier: Apache-2.0 */
#include "node/controller.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "slurm/commands.h"

#define MARK "trainrig: "
#define CLAIM "(counting drains) "
#define CLAIM_POLL_US 250000
#define CLAIM_DEADLINE_US 10000000
#define WATCH_INTERVAL_US 10000000

static const char scontrol[] = SLURM_BINDIR "/scontrol", sinfo[] = SLURM_BINDIR "/sinfo",
		  squeue[] = SLURM_BINDIR "/squeue";

static struct quoted id_of(uint32_t job_id)
{
	struct quoted id;

	snprintf(id.text, sizeof(id.text), "%" PRIu32, job_id);
	return id;
}

/* What a node's reason says of it. */
enum standing {
	IN_SERVICE,
	CLAIMED, /* drained by trainrig, which has yet to see that this is within the limit */
	DRAINED,
	SITES, /* out of service for a reason that is not trainrig's */
};

struct census {
	enum standing own;
	uint64_t drained, claimed; /* other nodes */
	uint64_t claimed_before;   /* those of the claims whose names sort before this node's */
};

static enum standing standing_of(struct span reason)
{
	if (!span_skip(&reason, MARK))
		return SITES;
	return span_skip(&reason, CLAIM) ? CLAIMED : DRAINED;
}

/* sinfo gives a node a line for each of its partitions, one after another. */
static int take_census(const char *conf, const char *node, struct census *out, struct error *error)
{
	const char *const argv[] = { sinfo, "-haN", "--states=drain,down,fail", "--format=%N %E",
				     NULL };
	struct span rest, line, name, reason, last = { "" };
	struct text said;
	const int result = slurm_command_read(conf, argv, &said, error);

	*out = (struct census){ 0 };
	for (rest = span_of(said.data); span_next(&rest, '\n', &line);) {
		if (!span_split(line, ' ', &name, &reason) || span_equals(name, last))
			continue;
		last = name;
		if (span_is(name, node)) {
			out->own = standing_of(reason);
		} else if (standing_of(reason) == DRAINED) {
			out->drained++;
		} else if (standing_of(reason) == CLAIMED) {
			out->claimed++;
			out->claimed_before += strncmp(name.at, node, name.length) <= 0;
		}
	}
	text_free(&said);
	return result;
}

/* A percentage is rounded up. 0 if the cluster's size is unknown. */
static uint64_t most_nodes(const char *conf, struct drain_limit limit)
{
	const char *const argv[] = { sinfo, "-ha", "--format=%D", NULL };
	struct span rest, line;
	uint64_t nodes = 0;
	struct text said;

	if (!limit.is_percentage)
		return limit.number;
	slurm_command_read(conf, argv, &said, NULL);
	rest = span_of(said.data);
	if (span_next(&rest, '\n', &line))
		parse_number(line, 0, COUNT_MAX, &nodes, NULL);
	text_free(&said);
	return (nodes * limit.number + 99) / 100;
}

static int set_standing(const char *conf, const char *node, enum standing standing,
			const struct finding *fault, struct error *error)
{
	struct arena arena = { 0 };
	const char *const argv[] = {
		scontrol,
		"update",
		arena_printf(&arena, "nodename=%s", node),
		standing == IN_SERVICE ? "state=undrain" : "state=drain",
		standing == IN_SERVICE ? NULL
				       : arena_printf(&arena, "reason=" MARK "%s%s [%s]",
						      standing == CLAIMED ? CLAIM : "",
						      fault->message, fault->rule->id),
		NULL,
	};
	const int result = slurm_command_run(conf, argv, error);

	arena_release(&arena, (struct arena){ 0 });
	return result;
}

/*
 * Slurm has no lock that nodes could share, so a node first claims a place and then counts. It
 * keeps the place if the limit has room for every claim, and gives it up if the limit is filled by
 * drains and by claims that sort before its own. Otherwise it waits for the later claims to be
 * decided. The last of any nodes to claim sees all the others, so no more than the limit stay. The
 * first by name to give up has seen enough that never will, so no fewer do.
 */
static enum drain_result settle_claim(const char *conf, const char *node,
				      const struct finding *fault, uint64_t most,
				      struct error *error)
{
	const int64_t deadline_us = monotonic_us() + CLAIM_DEADLINE_US;
	struct census census;

	while (take_census(conf, node, &census, error) == 0) {
		if (census.own != CLAIMED)
			return census.own == IN_SERVICE ? DRAIN_WITHHELD : DRAIN_DONE;
		if (census.drained + census.claimed < most) {
			set_standing(conf, node, DRAINED, fault, error);
			return DRAIN_DONE;
		}
		if (census.drained + census.claimed_before >= most || monotonic_us() > deadline_us)
			break;
		usleep(CLAIM_POLL_US);
	}
	return set_standing(conf, node, IN_SERVICE, fault, error) < 0 ? DRAIN_DONE : DRAIN_WITHHELD;
}

enum drain_result controller_drain(const char *conf, const char *node, const struct finding *fault,
				   struct drain_limit limit, struct error *error)
{
	const uint64_t most = limit.number ? most_nodes(conf, limit) : 0;
	struct census census;

	if (take_census(conf, node, &census, error) < 0)
		return limit.number ? DRAIN_WITHHELD : DRAIN_FAILED;
	if (census.own == DRAINED || census.own == SITES)
		return DRAIN_DONE;
	if (!limit.number)
		return set_standing(conf, node, DRAINED, fault, error) < 0 ? DRAIN_FAILED
									   : DRAIN_DONE;
	/* A claim that is there already is that of another job's prolog. */
	if (census.own == IN_SERVICE && (census.drained + census.claimed >= most ||
					 set_standing(conf, node, CLAIMED, fault, error) < 0))
		return DRAIN_WITHHELD;
	return settle_claim(conf, node, fault, most, error);
}

void controller_notify(const char *conf, uint32_t job_id, const struct finding *fault)
{
	const struct quoted id = id_of(job_id);
	struct text message = { 0 };

	text_printf(&message, MARK "%s [%s]; the node has been drained", fault->message,
		    fault->rule->id);
	slurm_command_run(
		conf, (const char *[]){ scontrol, "notify", id.text, text_string(&message), NULL },
		NULL);
	text_free(&message);
}

struct job_field {
	const char *name; /* of the job, for scontrol */
	const char *value;
};

/*
 * One of squeue's fields, in ARENA; NULLs if it is unknown. The id of an array's last task stands
 * for the whole array, so the right row is picked out, and named by its place in the array.
 */
static struct job_field read_job_field(const char *conf, uint32_t job_id, const char *field,
				       struct arena *arena)
{
	const struct quoted id = id_of(job_id);
	const char *format =
		arena_printf(arena, "--Format=JobID:|,ArrayJobID:_,ArrayTaskID:|,%s:\x1e", field);
	const char *const argv[] = { squeue, "-h", "--states=all", "-j", id.text, format, NULL };
	struct span rest = { 0 }, row, own, name, value;
	struct job_field found = { 0 };
	struct text said;

	if (slurm_command_read(conf, argv, &said, NULL) == 0)
		rest = span_of(said.data);
	while (span_next(&rest, '\x1e', &row)) {
		span_skip(&row, "\n");
		if (!span_split(row, '|', &own, &row) || !span_is(own, id.text) ||
		    !span_split(row, '|', &name, &value))
			continue;
		found.name = arena_copy(arena, memchr(name.at, '/', name.length) ? own : name);
		found.value = span_is(value, "(null)") ? "" : arena_copy(arena, value);
	}
	text_free(&said);
	return found;
}

/* The field is the admins', so only a message about the node goes there: others quote the user. */
void controller_comment(const char *conf, uint32_t job_id, const char *event,
			const struct finding *cause)
{
	const char *why = cause->basis.evidence == EVIDENCE_NODE ? finding_public_message(cause)
								 : "see the job's output";
	struct arena arena = { 0 };
	const struct job_field old = read_job_field(conf, job_id, "admin_comment", &arena);

	/* Some sites keep JSON there, which any added text would break. */
	if (old.value && !strstr(old.value, MARK) && old.value[0] != '{' && old.value[0] != '[') {
		const char *const argv[] = {
			scontrol,
			"update",
			arena_printf(&arena, "jobid=%s", old.name),
			arena_printf(&arena, "AdminComment=%s%s" MARK "%s [%s]: %s", old.value,
				     old.value[0] ? "; " : "", event, cause->rule->id, why),
			NULL,
		};

		slurm_command_run(conf, argv, NULL);
	}
	arena_release(&arena, (struct arena){ 0 });
}

struct job_watch controller_watch(const char *conf, uint32_t job_id,
				  const struct gpu_settings *settings)
{
	return (struct job_watch){ conf, job_id,
				   monotonic_us() + (int64_t)settings->timeout_ms * 1000 };
}

bool controller_job_has_ended(void *watch)
{
	struct job_watch *job = watch;
	struct arena arena = { 0 };
	bool ended;

	if (monotonic_us() < job->next_us)
		return false;
	job->next_us = monotonic_us() + WATCH_INTERVAL_US;
	ended = streq(read_job_field(job->conf, job->job_id, "State", &arena).value, "COMPLETING");
	arena_release(&arena, (struct arena){ 0 });
	return ended;
}
