/* SPDX-License-Identifier: Apache-2.0 */
#include "report/log.h"

#include <fcntl.h>

#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/json.h"
#include "subjects/job/job.h"

/* Long enough for a healthy log that is only busy. */
#define FILE_DEADLINE_MS 2000
#define SOCKET_DEADLINE_US 500000

/* rsyslog cuts a message at 8 KiB, and a record that is cut is lost. */
#define FINDINGS_BYTES 5000

bool decision_is_due(const struct facts *job, const struct verdict *verdict)
{
	return verdict->mode != MODE_OFF && (job->options.count || verdict->findings.count);
}

static void add_rules(const struct findings *findings, struct json *json)
{
	struct text all = { 0 }, would_refuse = { 0 }, overrides = { 0 };

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		rule_list_add(&all, finding->rule);
		if (finding->would_refuse)
			rule_list_add(&would_refuse, finding->rule);
		if (finding->overridden)
			rule_list_add(&overrides, finding->rule);
	}
	json_words(json, "rules", text_string(&all));
	json_words(json, "would_refuse", text_string(&would_refuse));
	json_words(json, "overrides", text_string(&overrides));
	text_free(&all);
	text_free(&would_refuse);
	text_free(&overrides);
}

static void add_finding(const struct finding *finding, const struct gpu *gpu, struct json *json)
{
	json_open(json, NULL, '{');
	json_string(json, "rule", finding->rule->id);
	json_string(json, "message", finding_public_message(finding));
	if (finding->basis.evidence == EVIDENCE_SCRIPT) {
		json_string(json, "file", finding->basis.place.file);
		json_number(json, "line", finding->basis.place.line != 0,
			    finding->basis.place.line);
	}
	if (finding->proves_fault)
		json_bool(json, "fault", true);
	if (gpu) {
		json_string(json, "uuid", nonempty(gpu->uuid));
		json_string(json, "pci", nonempty(gpu->pci));
	}
	json_close(json, '}');
}

/* A finding about several GPUs has an entry for each. The worst come first, and so always fit. */
static void add_findings(const struct findings *findings, struct json *json)
{
	const size_t end = json->out->length + FINDINGS_BYTES;

	json_open(json, "findings", '[');
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		for (size_t at = 0; (at == 0 || at < finding->gpu_count) && json->out->length < end;
		     at++)
			add_finding(finding, finding->gpu_count ? &finding->gpus[at] : NULL, json);
	}
	json_close(json, ']');
}

static const char *stage_name(const struct facts *job)
{
	if (job->stage == STAGE_PROLOG)
		return "prolog";
	if (job->stage == STAGE_EXIT)
		return "exit";
	if (job->stage == STAGE_EPILOG)
		return "epilog";
	if (facts_on_node(job))
		return "node";
	return job->stage == STAGE_CONTROLLER ? "controller" : "submit";
}

void decision_format(const struct decision *decision, struct text *out)
{
	const struct facts *job = decision->job;
	const struct verdict *verdict = decision->verdict;
	const struct selectors selectors = evaluate_selectors(job, decision->policy);
	struct user user = job->user;
	struct json json = { out };
	char stamp[32] = "";
	struct tm parts;

	if (gmtime_r(&decision->time, &parts))
		strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%SZ", &parts);
	if (user.known && !user.name[0])
		user = user_look_up(user.uid);
	json_open(&json, NULL, '{');
	json_number(&json, "schema", true, DECISION_SCHEMA);
	json_string(&json, "time", stamp);
	json_string(&json, "stage", stage_name(job));
	json_number(&json, "job", job->job_id, job->job_id);
	json_string(&json, "user", nonempty(user.name));
	json_number(&json, "uid", user.known, user.uid);
	json_string(&json, "partition", selectors.partition);
	json_string(&json, "account", selectors.account);
	json_number(&json, "gpus", verdict->gpus_known, verdict->gpus);
	json_string(&json, "mode", mode_names[verdict->mode]);
	json_string(&json, "verdict", verdict_name(findings_worst(&verdict->findings)));
	add_rules(&verdict->findings, &json);
	json_string(&json, "ignore", options_get(&job->options, OPTION_IGNORE));
	json_string(&json, "policy", decision->policy ? nonempty(decision->policy->hash) : NULL);
	json_string(&json, "node", job->allocation.node);
	json_bool(&json, "drained", job->stage == STAGE_PROLOG && verdict_refuses(verdict));
	add_findings(&verdict->findings, &json);
	json_close(&json, '}');
}

/* Not syslog(): it waits for ever for a stalled listener, and openlog() would relabel Slurm's own
 * lines. */
static void send_to_syslog(const char *path, const char *line, bool may_wait)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | (may_wait ? 0 : SOCK_NONBLOCK), 0);
	const struct timeval deadline = { 0, SOCKET_DEADLINE_US };
	struct text message = { 0 };

	if (fd < 0)
		return;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &deadline, sizeof(deadline));
	text_printf(&message, "<%d>trainrig[%d]: %s", LOG_USER | LOG_INFO, getpid(), line);
	if (snprintf(address.sun_path, sizeof(address.sun_path), "%s", path) <
	    (int)sizeof(address.sun_path))
		sendto(fd, text_string(&message), message.length, MSG_NOSIGNAL,
		       (struct sockaddr *)&address, sizeof(address));
	text_free(&message);
	close(fd);
}

struct append {
	const char *path;
	struct text line;
};

/* One write, so that the lines of jobs submitted at once don't mix. */
static int append_line(const void *data)
{
	const struct append *append = data;
	int fd =
		open(append->path,
		     O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
		     0600);
	struct stat info;
	bool written;

	if (fd < 0)
		return 1;
	written = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_nlink == 1 &&
		  write(fd, append->line.data, append->line.length) >= 0;
	close(fd);
	return !written;
}

static void send_to_file(const char *path, const char *line)
{
	struct append append = { path };
	struct rlimit limit;
	struct child child = { .work = append_line,
			       .data = &append,
			       .timeout_ms = FILE_DEADLINE_MS };

	text_printf(&append.line, "%s\n", line);
	/* Past a limit on file sizes, a write would end the caller by a signal. */
	if (!append.line.failed && file_is_local(path) && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
	    limit.rlim_cur == RLIM_INFINITY)
		append_line(&append);
	else if (!append.line.failed)
		child_run(&child, 1);
	text_free(&child.output);
	text_free(&append.line);
}

void decision_send(const char *log, const char *line, bool may_wait)
{
	if (log[0] == '/')
		send_to_file(log, line);
	else if (after_prefix(log, "syslog:"))
		send_to_syslog(after_prefix(log, "syslog:"), line, may_wait);
	else if (streq(log, "syslog"))
		send_to_syslog("/dev/log", line, may_wait);
}

void decision_log(const struct decision *decision)
{
	struct text line = { 0 };

	if (streq(decision->verdict->log, "off"))
		return;
	decision_format(decision, &line);
	if (!line.failed)
		decision_send(decision->verdict->log, text_string(&line),
			      decision->job->stage != STAGE_CONTROLLER);
	text_free(&line);
}

void decision_log_now(const struct facts *job, const struct policy *policy,
		      const struct verdict *verdict)
{
	decision_log(&(struct decision){ job, policy, verdict, time(NULL) });
}
