/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/gpu/xids.h"

#include "subjects/gpu/signs.h"
#include "subjects/gpu/xid_table.h"

/* A fault elsewhere on the node explains only what comes this close to it, before or after. */
#define RELATED_US 60000000

static bool is_at(const char *pci, const struct xid *xid)
{
	const char *function = after_prefix(pci, xid->bus);

	return function && function[0] == '.';
}

/* The first of the job's GPUs at the Xid's address, or NULL. */
static const struct gpu *gpu_of(const struct gpu_report *report, const struct xid *xid)
{
	for (size_t i = 0; i < report->count; i++)
		if (is_at(report->gpus[i].pci, xid))
			return &report->gpus[i];
	return NULL;
}

static bool is_of_other_gpu(const struct gpu_report *report, const struct xid *xid)
{
	struct span rest = span_of(report->others), pci;

	while (span_next(&rest, ',', &pci))
		if (is_at(pci.at, xid))
			return true;
	return false;
}

/* What the Xid's own line points to. */
static struct xid_row row_of(const struct xid *xid)
{
	if (xid->is_switch)
		return (struct xid_row){ xid->number, BLAME_SHARED,
					 "a fatal error in an NVLink switch" };
	if (xid->is_nonfatal)
		return (struct xid_row){ xid->number, BLAME_NOBODY, "a nonfatal NVLink error" };
	return xid_row_of(xid->number);
}

/* The line of the cause that XID names, or NULL if the log has lost it. */
static const struct xid *find_cause(const struct kernel_events *kernel, const struct xid *xid)
{
	for (const struct xid *other = kernel->xids; other < kernel->xids + kernel->xid_count;
	     other++)
		if (other->number == xid->cause && !other->is_switch && streq(other->bus, xid->bus))
			return other;
	return NULL;
}

/* A fault at another address that can have brought XID about, or NULL. */
static const struct xid *find_related(const struct kernel_events *kernel, const struct xid *xid)
{
	for (const struct xid *other = kernel->xids; other < kernel->xids + kernel->xid_count;
	     other++)
		if (row_of(other).blame == BLAME_SHARED && !streq(other->bus, xid->bus) &&
		    other->first_us <= xid->last_us + RELATED_US &&
		    xid->first_us <= other->last_us + RELATED_US)
			return other;
	return NULL;
}

static void describe(const struct xid *xid, bool with_address, struct text *out)
{
	const char *meaning = row_of(xid).meaning;

	text_printf(out, "%s %u", xid->is_switch ? "SXid" : "Xid", xid->number);
	if (with_address)
		text_printf(out, " at %s", xid->bus);
	if (meaning)
		text_printf(out, " (%s)", meaning);
}

struct account {
	struct text list;
	enum blame blame;
	const struct xid *related;
};

static void add_to_account(const struct xid *xid, bool with_address, struct account *account)
{
	struct text words = { 0 };

	describe(xid, with_address, &words);
	if (!row_of(xid).meaning || !strstr(text_string(&account->list), text_string(&words))) {
		text_separate(&account->list, ", ");
		text_add(&account->list, text_string(&words));
	}
	if (row_of(xid).blame > account->blame)
		account->blame = row_of(xid).blame;
	text_free(&words);
}

static void account_for_gpu(const struct facts *facts, const struct gpu *gpu, struct account *out)
{
	const struct kernel_events *kernel = facts->exit_facts.kernel;
	const bool is_shared = facts->gpus.shared || gpu->instance;

	for (const struct xid *xid = kernel->xids; xid < kernel->xids + kernel->xid_count; xid++) {
		const struct xid *logged = find_cause(kernel, xid),
				 *related = find_related(kernel, xid);
		const struct xid named = { .number = xid->cause };
		const struct xid *cause = logged ? logged : xid->cause ? &named : NULL;
		const enum blame blame = row_of(cause ? cause : xid).blame;

		/* On a shared GPU, any program's error may be another job's. */
		if (gpu_of(facts->exit_facts.before, xid) != gpu ||
		    (is_shared && blame < BLAME_GPU && !related))
			continue;
		if (cause)
			add_to_account(cause, false, out);
		add_to_account(xid, false, out);
		if (!out->related)
			out->related = related;
	}
	if (out->blame >= BLAME_HARDWARE)
		out->related = NULL;
}

static bool explains_own_xid(const struct facts *facts, const struct xid *fault)
{
	const struct gpu_report *before = facts->exit_facts.before;
	bool explains = false;

	for (size_t i = 0; i < before->count && !explains; i++) {
		struct account account = { 0 };

		account_for_gpu(facts, &before->gpus[i], &account);
		explains = account.related == fault;
		text_free(&account.list);
	}
	return explains;
}

/* Another job's GPU is left out. But where the job's own are not known, any may be one of them. */
static void account_for_node(const struct facts *facts, struct account *out)
{
	const struct gpu_report *before = facts->exit_facts.before;
	const struct kernel_events *kernel = facts->exit_facts.kernel;

	for (const struct xid *xid = kernel->xids; xid < kernel->xids + kernel->xid_count; xid++)
		if (row_of(xid).blame >= BLAME_GPU && !gpu_of(before, xid) &&
		    !(before->count && is_of_other_gpu(before, xid)) &&
		    !explains_own_xid(facts, xid))
			add_to_account(xid, true, out);
}

void gpu_judge_xids(const struct facts *facts, const struct gpu *gpu, struct findings *out)
{
	const char *node = facts->allocation.node;
	struct account account = { 0 };
	struct text aside = { 0 };

	if (gpu)
		account_for_gpu(facts, gpu, &account);
	else
		account_for_node(facts, &account);
	if (!account.list.length)
		return;
	if (account.related) {
		text_add(&aside, ", along with ");
		describe(account.related, true, &aside);
	}
	gpu_finding_add(out, GPU_RULE_XID, node, gpu, "had %s during the job%s",
			text_string(&account.list), text_string(&aside));
	if (account.related || account.blame >= BLAME_GPU)
		gpu_blame_node(node, out);
	else if (account.blame == BLAME_HARDWARE)
		findings_hint(out, "this points to the hardware, but the GPU can go on working");
	else if (account.blame == BLAME_PROGRAM)
		findings_hint(out, "this probably points to the program, not to the node");
	text_free(&account.list);
	text_free(&aside);
}
