/* SPDX-License-Identifier: Apache-2.0 */
/* A line is PRIORITY,SEQUENCE,TIME,FLAGS;MESSAGE. A mark is the next line's sequence, plus one. */
#include "node/kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parse.h"

/* A driver that floods the log could keep a reader from ever reaching its end. */
#define DEADLINE_US 2000000

/* The device fails a read that has no room for a whole record. */
#define RECORD_MAX 16384

#define XID_OFF_THE_BUS 79
#define XID_RECOVERY_ACTION 154

/* The number that follows KEY in MESSAGE; 0 if there is none. */
static void add_xid(struct xid xid, const char *address, struct kernel_events *out)
{
	if (after_prefix(address, "PCI:"))
		address += strlen("PCI:");
	snprintf(xid.bus, sizeof(xid.bus), "%.*s", (int)strspn(address, "0123456789abcdef:"),
		 address);
	for (struct xid *known = out->xids; known < out->xids + out->xid_count; known++) {
		if (known->number != xid.number || known->cause != xid.cause ||
		    known->is_switch != xid.is_switch || !streq(known->bus, xid.bus))
			continue;
		known->is_nonfatal &= xid.is_nonfatal;
		known->last_us = xid.last_us;
		return;
	}
	if (xid.number && xid.bus[0] && out->xid_count < XIDS_MAX)
		out->xids[out->xid_count++] = xid;
}

/* "NVRM: Xid (PCI:0000:3b:00): 79, pid=...". Old drivers have no "PCI:", and MIG adds to it. */
static void take_xid(const char *address, struct xid xid, struct kernel_events *out)
{
	xid.number = (unsigned)number_after(address, "): ");
	xid.cause = (unsigned)number_after(address, " caused by previous Xid ");
	xid.is_nonfatal = strstr(address, " Nonfatal ");
	/* A change of the recovery action to None says that the trouble is over. */
	if (xid.number != XID_RECOVERY_ACTION || !strstr(address, " to 0x0 "))
		add_xid(xid, address, out);
}

/* "nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 20034, Fatal, ...", and more lines of details. */
static void take_sxid(const char *message, struct xid xid, struct kernel_events *out)
{
	const char *address = after_prefix(message + strspn(message, "0123456789"), ": SXid (");

	if (!address || !strstr(address, ", Fatal"))
		return;
	xid.number = (unsigned)number_after(address, "): ");
	xid.is_switch = true;
	add_xid(xid, address, out);
}

/* "GPU 0000:3b:00.0: GPU has fallen off the bus", and two other wordings, may come with no Xid. */
static void take_fall(const char *message, struct xid xid, struct kernel_events *out)
{
	static const char *const starts[] = { "NVRM: GPU at ", "NVRM: GPU ",
					      "NVRM: The NVIDIA GPU " };
	const char *address = NULL;

	for (size_t i = 0; !address && i < COUNT_OF(starts); i++)
		address = after_prefix(message, starts[i]);
	xid.number = XID_OFF_THE_BUS;
	if (address && strstr(address, "fallen off the bus"))
		add_xid(xid, address, out);
}

/* The kernel gives each kill one line or two. A full list keeps its earliest. */
static void take_kill(struct oom_kill kill, struct kernel_events *out)
{
	const bool is_known = out->kill_count && out->kills[out->kill_count - 1].pid == kill.pid;

	if (kill.pid && !is_known && out->kill_count < KILLS_MAX)
		out->kills[out->kill_count++] = kill;
}

/* Only a line's start says what it is: further on, it may hold the name of any user's process. */
static void take_line(const char *line, struct kernel_events *out)
{
	const char *message = strchr(line, ';') + 1;
	const uint64_t time_us = number_after(strchr(line, ',') + 1, ",");
	const struct xid xid = { .first_us = time_us, .last_us = time_us };
	const char *nvswitch = after_prefix(message, "nvidia-nvswitch");
	const char *address = after_prefix(message, "NVRM: Xid (");
	const char *cgroup = strstr(message, ",task_memcg=");
	struct oom_kill kill = { 0 };

	if (address) {
		take_xid(address, xid, out);
	} else if (nvswitch) {
		take_sxid(nvswitch, xid, out);
	} else if (after_prefix(message, "NVRM: ")) {
		take_fall(message, xid, out);
	} else if (after_prefix(message, "oom-kill:") && cgroup) {
		cgroup += strlen(",task_memcg=");
		kill.pid = number_after(cgroup, ",pid=");
		kill.uid = number_after(strrchr(message, ','), ",uid=");
		snprintf(kill.cgroup, sizeof(kill.cgroup), "%.*s", (int)strcspn(cgroup, ","),
			 cgroup);
		take_kill(kill, out);
	} else if (after_prefix(message, "Out of memory") ||
		   after_prefix(message, "Memory cgroup out of memory")) {
		kill.pid = number_after(message, ": Killed process ");
		kill.uid = number_after(message, "kB, UID:");
		take_kill(kill, out);
	}
}

/* The mark that LINE would be the first after; 0 for one that only continues a record. */
static uint64_t mark_of(const char *line)
{
	const size_t digits = strspn(line, "0123456789");

	if (!digits || line[digits] != ',' || !strchr(line, ';'))
		return 0;
	return strtoull(line + digits + 1, NULL, 10) + 1;
}

uint64_t kernel_log_read(const char *path, uint64_t mark, struct kernel_events *out)
{
	const int64_t deadline_us = monotonic_us() + DEADLINE_US;
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	FILE *log = fd < 0 ? NULL : fdopen(fd, "r");
	char buffer[RECORD_MAX], line[RECORD_MAX];
	uint64_t end = 1;

	if (!log) {
		if (fd >= 0)
			close(fd);
		return 0;
	}
	setvbuf(log, buffer, _IOFBF, sizeof(buffer));
	while (monotonic_us() <= deadline_us) {
		if (fgets(line, sizeof(line), log)) {
			const uint64_t own = mark_of(line);

			if (mark && own >= mark && out)
				take_line(line, out);
			if (own)
				end = own + 1;
		} else if (feof(log) || errno == EAGAIN) {
			fclose(log);
			return end;
		} else if (errno == EPIPE || errno == EINTR) {
			clearerr(log); /* EPIPE: the ring has overtaken us */
		} else {
			break;
		}
	}
	fclose(log);
	return 0;
}
