/* SPDX-License-Identifier: Apache-2.0 */
/* The text form is a record for the node, each GPU, sign and port, and one for the end. */
#include "model/gpu_report.h"

#include <stdio.h>

#include "base/record.h"

const char *const gpu_level_names[] = { "off", "passive", "active", "nccl", NULL };

const char *const gpu_outcome_names[] = { "not run", "skipped", "passed", "remembered",
					  "failed",  "absent",	NULL };

const struct gpu_sign *gpu_report_find(const struct gpu_report *report, int gpu,
				       enum gpu_symptom symptom)
{
	for (size_t i = 0; i < report->sign_count; i++)
		if (report->signs[i].gpu == gpu && report->signs[i].symptom == symptom)
			return &report->signs[i];
	return NULL;
}

void gpu_report_add(struct gpu_report *report, int gpu, enum gpu_symptom symptom,
		    const char *format, ...)
{
	struct gpu_sign *sign;
	va_list args;

	if (report->sign_count == GPU_SIGNS_MAX || gpu_report_find(report, gpu, symptom))
		return;
	sign = &report->signs[report->sign_count++];
	*sign = (struct gpu_sign){ .symptom = symptom, .gpu = gpu };
	va_start(args, format);
	vsnprintf(sign->detail, sizeof(sign->detail), format, args);
	va_end(args);
}

/* In the order of enum gpu_symptom. Records on disk have these, so none may change. */
static const char *const symptom_names[GPU_SYMPTOM_COUNT + 1] = { "lost",
								  "missing",
								  "needs-recovery",
								  "ecc-error",
								  "ecc-limit",
								  "remap-failed",
								  "link-error",
								  "fabric-down",
								  "driver-down",
								  "probe-stuck",
								  "wrong-data",
								  "kernel-hung",
								  "unknown-error",
								  "wrong-sums",
								  "ecc-history",
								  "remap-pending",
								  "recovery-advised",
								  "fabric-starting",
								  "tma-failed",
								  "tma-lenient",
								  "in-use",
								  "call-failed",
								  "probe-failed",
								  "timed-out",
								  "no-library",
								  "no-support",
								  "unresolved",
								  "unavailable",
								  "port-worse",
								  "fewer-links",
								  "narrow-bus",
								  "slowed" };

static const struct field node_fields[] = {
	{ FIELD(struct gpu_report, level, CHOICE), .choices = gpu_level_names },
	{ FIELD(struct gpu_report, collective, CHOICE), .choices = gpu_outcome_names },
	{ FIELD(struct gpu_report, cuda, NUMBER) },
	{ FIELD(struct gpu_report, driver, CHARS) },
	{ FIELD(struct gpu_report, other_lost, FLAG), .is_later = true },
	{ FIELD(struct gpu_report, others, CHARS) },
	{ FIELD(struct gpu_report, other_vendor, FLAG), .is_later = true },
	{ 0 },
};

static const struct field gpu_fields[] = {
	{ FIELD(struct gpu, index, NUMBER), .max = GPU_NUMBER_MAX },
	{ FIELD(struct gpu, minor, NUMBER), .max = GPU_NUMBER_MAX },
	{ FIELD(struct gpu, instance, NUMBER), .max = GPU_INSTANCE_MAX },
	{ FIELD(struct gpu, cc, NUMBER) },
	{ FIELD(struct gpu, memory, NUMBER) },
	{ FIELD(struct gpu, active, CHOICE), .choices = gpu_outcome_names },
	{ FIELD(struct gpu, tma, CHOICE), .choices = gpu_outcome_names },
	{ FIELD(struct gpu, uuid, CHARS) },
	{ FIELD(struct gpu, name, CHARS) },
	{ FIELD(struct gpu, pci, CHARS) },
	{ FIELD(struct gpu, persistence, CHOICE),
	  .choices = (const char *const[]){ "", "off", "on", NULL } },
	{ FIELD(struct gpu, ecc_errors.known, FLAG), .is_later = true },
	{ FIELD(struct gpu, ecc_errors.value, NUMBER), .is_later = true },
	{ FIELD(struct gpu, slowed_ms.known, FLAG), .is_later = true },
	{ FIELD(struct gpu, slowed_ms.value, NUMBER), .is_later = true },
	{ 0 },
};

const struct field rdma_port_fields[] = {
	{ FIELD(struct rdma_port, name, CHARS) },
	{ FIELD(struct rdma_port, is_up, FLAG) },
	{ FIELD(struct rdma_port, rate, NUMBER) },
	{ FIELD(struct rdma_port, downs.known, FLAG), .is_later = true },
	{ FIELD(struct rdma_port, downs.value, NUMBER), .is_later = true },
	{ FIELD(struct rdma_port, carrier_downs.known, FLAG), .is_later = true },
	{ FIELD(struct rdma_port, carrier_downs.value, NUMBER), .is_later = true },
	{ 0 },
};

/* A sign's GPU is written as its position plus one, so that the whole node is 0. */
static const struct field sign_fields[] = {
	{ FIELD(struct gpu_sign, symptom, CHOICE), .choices = symptom_names },
	{ FIELD(struct gpu_sign, gpu, NUMBER), .max = GPU_MAX },
	{ FIELD(struct gpu_sign, repeated, FLAG), .choices = (const char *const[]){ "0", "1" } },
	{ FIELD(struct gpu_sign, detail, CHARS) },
	{ 0 },
};

void gpu_report_write(const struct gpu_report *report, struct text *out)
{
	record_write("node", node_fields, report, out);
	for (size_t i = 0; i < report->count; i++)
		record_write("gpu", gpu_fields, &report->gpus[i], out);
	for (size_t i = 0; i < report->sign_count; i++) {
		struct gpu_sign sign = report->signs[i];

		sign.gpu++;
		record_write("sign", sign_fields, &sign, out);
	}
	for (size_t i = 0; i < report->port_count; i++)
		record_write("port", rdma_port_fields, &report->ports[i], out);
	record_write("end", NULL, NULL, out);
}

static int read_record(struct span kind, struct span body, struct gpu_report *out)
{
	struct gpu_sign *sign;

	if (span_is(kind, "gpu") && out->count < GPU_MAX)
		return record_read(body, gpu_fields, &out->gpus[out->count++], NULL);
	if (span_is(kind, "port") && out->port_count < GPU_PORTS_MAX)
		return record_read(body, rdma_port_fields, &out->ports[out->port_count++], NULL);
	if (!span_is(kind, "sign") || out->sign_count == GPU_SIGNS_MAX)
		return -1;
	sign = &out->signs[out->sign_count++];
	if (record_read(body, sign_fields, sign, NULL) < 0 || (size_t)sign->gpu > out->count)
		return -1;
	sign->gpu--;
	return 0;
}

int gpu_report_parse(struct span text, struct gpu_report *out, struct error *error)
{
	struct span kind, body;

	memset(out, 0, sizeof(*out));
	if (!record_next(&text, &kind, &body) || !span_is(kind, "node") ||
	    record_read(body, node_fields, out, NULL) < 0)
		return error_set(error, "the report does not start with a node");
	while (record_next(&text, &kind, &body)) {
		if (span_is(kind, "end"))
			return 0;
		if (read_record(kind, body, out) < 0)
			return error_set(error, "the report has a bad line of kind %s",
					 QUOTE_SPAN(kind));
	}
	return error_set(error, "the report is incomplete");
}
