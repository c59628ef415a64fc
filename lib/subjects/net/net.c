/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/net/net.h"

#include "subjects/launch/launch.h"

/* A node of a container host can have hundreds. */
#define INTERFACES_SHOWN 16

enum { RULE_INTERFACE, RULE_MASTER, RULE_PORT };

static const struct rule rules[] = {
	[RULE_INTERFACE] = { "net.interface", LEVEL_WARN, RULE_IS_GUESS | RULE_QUOTES_JOB },
	[RULE_MASTER] = { "net.master", LEVEL_WARN, RULE_IS_GUESS | RULE_QUOTES_JOB },
	[RULE_PORT] = { "net.port", LEVEL_WARN, RULE_IS_GUESS },
	{ 0 },
};

bool net_is_wanted(const struct context *context)
{
	const enum mode mode = context->settings->mode;

	return (mode == MODE_ENFORCE || mode == MODE_WARN) &&
	       (context->settings->read_scripts || script_check_of(context->facts) != CHECK_OFF);
}

/* Neither library trims blanks, and both skip empty items. */
static bool next_item(const char **rest, struct span *item)
{
	*rest += strspn(*rest, ",");
	*item = (struct span){ *rest, strcspn(*rest, ",") };
	*rest += item->length;
	return item->length > 0;
}

/* "[^][=]NAME[:PORT],...", as NCCL's findInterfaces() reads it. An empty list matches any name. */
static bool nccl_selects(const char *list, const char *name)
{
	const bool excludes = *list == '^', is_exact = list[excludes] == '=';
	bool matches = false, is_empty = true;
	struct span item;

	for (list += excludes + is_exact; next_item(&list, &item);) {
		item.length = strcspn(item.at, ":,");
		is_empty &= !item.length;
		matches |= item.length && strncmp(name, item.at, item.length) == 0 &&
			   (!is_exact || !name[item.length]);
	}
	return (matches || is_empty) != excludes;
}

static void hint_at_interfaces(const struct net_answers *node, struct findings *out)
{
	struct text names = { 0 };

	for (size_t i = 0; i < node->interface_count && i < INTERFACES_SHOWN; i++) {
		text_separate(&names, ", ");
		text_add_printable(&names, node->interfaces[i].name);
		text_add(&names, node->interfaces[i].is_running ? "" : " (down)");
	}
	if (node->interface_count > INTERFACES_SHOWN)
		text_printf(&names, " and %zu more", node->interface_count - INTERFACES_SHOWN);
	findings_hint(out, "those with an address are %s", text_string(&names));
	text_free(&names);
}

static void check_nccl(const struct net_facts *net, const char *node, struct findings *out)
{
	const char *list = net->query.nccl_interfaces;

	for (size_t i = 0; i < net->answers.interface_count; i++)
		if (net->answers.interfaces[i].is_running &&
		    nccl_selects(list, net->answers.interfaces[i].name))
			return;
	findings_add(out, &rules[RULE_INTERFACE],
		     "%s: NCCL_SOCKET_IFNAME=%s matches no interface that is up", node,
		     QUOTE(list));
	hint_at_interfaces(&net->answers, out);
}

static bool has_interface(const struct net_answers *node, struct span name)
{
	for (size_t i = 0; i < node->interface_count; i++)
		if (span_is(name, node->interfaces[i].name))
			return true;
	return false;
}

/* PyTorch makes a gloo device for each name, and fails at the first that it can't find. */
static void check_gloo(const struct net_facts *net, const char *node, struct findings *out)
{
	const char *rest = net->query.gloo_interfaces;
	struct span name;

	while (next_item(&rest, &name)) {
		if (has_interface(&net->answers, name))
			continue;
		findings_add(
			out, &rules[RULE_INTERFACE],
			"%s: GLOO_SOCKET_IFNAME has %s, which is the whole name of no interface",
			node, QUOTE_SPAN(name));
		hint_at_interfaces(&net->answers, out);
		return;
	}
}

static void check_master(const struct net_facts *net, const char *node, struct findings *out)
{
	const struct net_endpoint *endpoint = &net->query.endpoint;
	const struct net_answers *found = &net->answers;
	const struct rule *rule = &rules[RULE_MASTER];

	if (found->resolves == NET_NO) {
		findings_add(out, rule, "%s: the master %s, from %s, does not resolve: %s", node,
			     QUOTE(endpoint->host), endpoint->host_source, found->resolver_error);
		findings_hint(out, "use the host name of the job's first node");
	} else if (found->is_own_name == NET_NO && found->is_here == NET_YES) {
		findings_add(out, rule,
			     "%s: no node will start the c10d store: %s is this node, but torchrun "
			     "knows it only as %s",
			     node, QUOTE(endpoint->host), QUOTE(found->own_name));
		findings_hint(out, "use that name, or give this node alone --rdzv-conf=is_host=1");
	} else if (found->is_own_name == NET_NO && found->is_other_node == NET_NO) {
		findings_add(out, rule,
			     "%s: no node will start the c10d store: %s is the name of none of the "
			     "job's nodes",
			     node, QUOTE(endpoint->host));
		findings_hint(out, "unless the store runs elsewhere, use %s",
			      QUOTE(found->own_name));
	}
}

static void check_port(const struct net_facts *net, const char *node, struct findings *out)
{
	const struct net_endpoint *endpoint = &net->query.endpoint;

	if (net->answers.port_is_taken != NET_YES ||
	    (endpoint->host[0] && net->answers.is_here != NET_YES))
		return;
	findings_add(out, &rules[RULE_PORT], "%s: the master's port %u, from %s, is taken", node,
		     endpoint->port, endpoint->port_source);
	findings_hint(
		out, "give each job a port of its own, such as $((20000 + SLURM_JOB_ID %% 10000))");
}

static void check(const struct context *context, struct verdict *out)
{
	const struct net_facts *net = context->facts->net;
	const char *node = context->facts->allocation.node;

	if (!net)
		return;
	out->findings.basis.evidence = EVIDENCE_NODE;
	if (net->query.nccl_interfaces && net->answers.interface_count)
		check_nccl(net, node, &out->findings);
	if (net->query.gloo_interfaces && net->answers.interface_count)
		check_gloo(net, node, &out->findings);
	check_master(net, node, &out->findings);
	check_port(net, node, &out->findings);
}

const struct subject net_subject = { STAGE(TASK), rules, .check = check };
