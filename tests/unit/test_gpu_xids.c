/* SPDX-License-Identifier: Apache-2.0 */
/* From the kernel's lines to the blame, for a job on the GPU at 1a of a node that has 1b too. */
#include "tests/unit/jobs.h"

#include <unistd.h>

#include "base/file.h"
#include "node/kernel_log.h"

#define OWN "NVRM: Xid (PCI:0000:1a:00): "
#define OTHER "NVRM: Xid (PCI:0000:1b:00): "
#define SWITCH "nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): "
#define CLEAN_UP OWN "45, pid=7, name=python, Ch 00000008"
#define LATER "\n\n"

static struct gpu_report before = { .count = 1,
				    .gpus[0].pci = "0000:1a:00.0",
				    .others = "0000:1b:00.0" };
static char message[1024];

/* Whom LINES point to, or "silent". They come a second apart, and an empty one is an hour. */
static const char *blamed(const char *lines, bool is_shared)
{
	static struct kernel_events kernel;
	const struct facts facts = { STAGE_EPILOG, .allocation.node = "n1",
				     .gpus.shared = is_shared, .exit_facts = { &before, &kernel } };
	char path[] = "/tmp/trainrig-kmsg-XXXXXX";
	const int fd = mkstemp(path);
	struct span rest = span_of(lines), line;
	const char *result = "silent";
	struct verdict verdict;

	for (unsigned second = 1; span_next(&rest, '\n', &line); second += line.length ? 1 : 3600)
		dprintf(fd, "4,%u,%u000000,-;%.*s\n", second, second, SPAN_ARGS(line));
	kernel = (struct kernel_events){ 0 };
	kernel_log_read(path, 1, &kernel);
	close(fd);
	unlink(path);
	evaluate(&facts, NULL, &verdict);
	assert_true(verdict.findings.count <= 1);
	if (verdict.findings.count) {
		const char *hint = verdict.findings.items[0].hint;

		assert_string_equal(verdict.findings.items[0].rule->id, "gpu.xid");
		snprintf(message, sizeof(message), "%s", verdict.findings.items[0].message);
		result = !hint				  ? "nobody"
			 : strstr(hint, "to the program") ? "program"
			 : strstr(hint, "--exclude=n1")	  ? "node"
							  : "hardware";
	}
	verdict_free(&verdict);
	return result;
}

TEST(blame_follows_the_evidence)
{
	static const char *const cases[][2] = {
		{ CLEAN_UP, "nobody" },
		{ OWN "31, pid=7\n" OWN "43, pid=7\n" CLEAN_UP, "program" },
		{ CLEAN_UP " caused by previous Xid 13", "program" },
		{ CLEAN_UP " caused by previous Xid 149", "node" },
		{ OWN "149, NETIR_LINK_EVT Fatal   XC0 i0 Link 08 (0x004505c6 0x0)", "node" },
		{ OWN "145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 00 (0x0 0x0)\n" CLEAN_UP
		      " caused by previous Xid 145",
		  "nobody" },
		{ OWN "145, RLW_CTRL Nonfatal XC0 i0\n" OWN "145, RLW_RXPIPE Fatal XC0 i0",
		  "node" },
		{ OWN
		  "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
		  "node" },
		{ OWN "154, GPU recovery action changed from 0x3 (Drain P2P) to 0x0 (None)",
		  "silent" },
		{ OWN "94, pid=7, Contained: SM (0x1). RST: No\n" OWN "43, pid=7", "hardware" },
		{ OWN "109, pid=7, errorString CTX SWITCH TIMEOUT\n" OWN "31, pid=7", "nobody" },
		{ OWN "999, new", "nobody" },
		{ SWITCH "20034, Fatal, Link 24 LTSSM Fault Up\n" CLEAN_UP, "node" },
		{ SWITCH "20034, Fatal, Link 24 LTSSM Fault Up", "node" },
		{ SWITCH "12028, Non-fatal, Link 32 egress\n" SWITCH "12028, Severity 0\n" CLEAN_UP,
		  "nobody" },
		{ OTHER "79, GPU has fallen off the bus.\n" CLEAN_UP, "node" },
		{ OWN "31, pid=7\n" OTHER "74, NVLink: fatal error detected", "node" },
		{ OTHER "79, GPU has fallen off the bus." LATER OWN "31, pid=7", "program" },
		{ OTHER "48, an uncorrectable double bit error\n" CLEAN_UP, "nobody" },
		{ OTHER "31, pid=8\n" CLEAN_UP, "nobody" },
		{ OTHER "79, GPU has fallen off the bus.", "silent" },
		{ "NVRM: Xid (PCI:0000:7e:00): 79, GPU has fallen off the bus.", "node" },
		{ "NVRM: Xid (PCI:0000:7e:00): 13, Graphics Exception", "silent" },
		{ "NVRM: GPU 0000:1a:00.0: GPU has fallen off the bus.", "node" },
		{ "NVRM: GPU at 0000:1a:00.0 has fallen off the bus.", "node" },
		{ "NVRM: The NVIDIA GPU 0000:1a:00.0\\x0aNVRM: (PCI ID: 10de:2330) installed in "
		  "this system has\\x0aNVRM: fallen off the bus and is not responding",
		  "node" },
		{ "NVRM: GPU at PCI:0000:1a:00: GPU-fa4e", "silent" },
		{ "a[7]: NVRM: GPU 0000:1a:00.0: GPU has fallen off the bus.", "silent" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (!streq(blamed(cases[i][0], false), cases[i][1]))
			fail_msg("%s: %s, not %s", cases[i][0], blamed(cases[i][0], false),
				 cases[i][1]);
}

TEST(what_needs_a_reset_points_to_the_node)
{
	static const unsigned numbers[] = { 46,	 48,  62,  64,	74,  79,  95,  110,
					    119, 120, 136, 140, 143, 155, 156, 158 };

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		char line[64];

		snprintf(line, sizeof(line), OWN "%u, pid=7", numbers[i]);
		assert_string_equal(blamed(line, false), "node");
		assert_string_equal(blamed(line, true), "node");
	}
}

TEST(the_message_names_the_cause_once)
{
	blamed(OWN "149, NETIR Fatal XC0\n" CLEAN_UP " caused by previous Xid 149\n" CLEAN_UP,
	       false);
	assert_contains(message, "had Xid 149 (an NVLink error), Xid 45 (clean-up after an error "
				 "or a kill) during the job");
	assert_string_equal(blamed(OTHER "79, fallen\n" CLEAN_UP, true), "node");
	assert_contains(message, "along with Xid 79 at 0000:1b:00 (it fell off the bus)");
	assert_string_equal(blamed(CLEAN_UP, true), "silent");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blame_follows_the_evidence),
		cmocka_unit_test(what_needs_a_reset_points_to_the_node),
		cmocka_unit_test(the_message_names_the_cause_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
