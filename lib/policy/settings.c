/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/settings.h"

static int validate_name(const char *value, struct error *error)
{
	for (const char *c = value; *c; c++)
		if (*c <= ' ' || *c > '~' || *c == ',')
			return error_set(error, "expected one name");
	return 0;
}

static int validate_absolute_path(const char *value, struct error *error)
{
	return value[0] == '/' ? 0 : error_set(error, "expected an absolute path");
}

static int validate_log(const char *value, struct error *error)
{
	if (streq(value, "off") || streq(value, "syslog") || after_prefix(value, "syslog:/") ||
	    value[0] == '/')
		return 0;
	return error_set(error, "expected syslog, syslog:/SOCKET, an absolute path or off");
}

/* The three lists of rules are validated against the schema, in policy.c. */
const struct policy_key core_keys[] = {
	{ { FIELD(struct settings, mode, CHOICE), .choices = mode_names }, "enforce" },
	{ { FIELD(struct settings, refuse, STRING) }, "" },
	{ { FIELD(struct settings, warn, STRING) }, "" },
	{ { FIELD(struct settings, ignore, STRING) }, "" },
	{ { FIELD(struct settings, allow_ignore, FLAG) }, "yes" },
	{ { FIELD(struct settings, default_partition, STRING) },
	  "",
	  validate_name,
	  .site_only = true },
	{ { FIELD(struct settings, gpus_per_node, NUMBER), .max = COUNT_MAX }, "" },
	{ { FIELD(struct settings, read_scripts, FLAG) }, "no" },
	{ { FIELD(struct settings, admin_comment, FLAG) }, "yes" },
	{ { FIELD(struct settings, log, STRING) }, "syslog", validate_log },
	{ { FIELD(struct settings, state_dir, STRING) },
	  "/run/trainrig",
	  validate_absolute_path,
	  true },
	{ .field.name = NULL },
};

void settings_read(const struct settings *settings, const struct policy_key *keys, void *object)
{
	for (const struct policy_key *key = keys; key->field.name; key++) {
		const char *value = key->fallback;

		for (size_t i = 0; i < settings->count; i++)
			if (settings->given[i].key == key)
				value = settings->given[i].value;
		if (value[0])
			field_parse(&key->field, span_of(value), object, NULL);
	}
}

int policy_key_validate(const struct policy_key *key, const char *value, struct error *error)
{
	struct field field = key->field;
	uint64_t scratch[2];

	/* An empty value lets a scope take back what [site] says. */
	if (!value[0] && !key->fallback[0])
		return 0;
	if (key->validate && key->validate(value, error) < 0)
		return -1;
	field.offset = 0;
	return field_parse(&field, span_of(value), scratch, error);
}
