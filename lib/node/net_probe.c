/* SPDX-License-Identifier: Apache-2.0 */
#include "node/net_probe.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/parse.h"

#define DEADLINE_MS 900

struct question {
	const struct net_query *query;
	char *const *env;
	const char *nodes;
};

static enum net_answer answer(bool yes)
{
	return yes ? NET_YES : NET_NO;
}

static bool is_ip(const struct sockaddr *address)
{
	return address && (address->sa_family == AF_INET || address->sa_family == AF_INET6);
}

/* A list that is cut short would make a good name look wrong, so it counts as unknown. */
static void list_interfaces(const struct ifaddrs *all, struct net_answers *out)
{
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		size_t at = 0;

		if (!is_ip(entry->ifa_addr))
			continue;
		while (at < out->interface_count &&
		       !streq(out->interfaces[at].name, entry->ifa_name))
			at++;
		if (at == NET_INTERFACES_MAX) {
			out->interface_count = 0;
			return;
		}
		out->interface_count += at == out->interface_count;
		snprintf(out->interfaces[at].name, sizeof(out->interfaces[at].name), "%s",
			 entry->ifa_name);
		out->interfaces[at].is_running = entry->ifa_flags & IFF_RUNNING;
	}
}

/*
 * Binds as PyTorch's store does, to every address. With SO_REUSEADDR and no listen(), this keeps no
 * one else from the port, even for a moment.
 */
static bool is_taken(const struct sockaddr *any, socklen_t size)
{
	const int fd = socket(any->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
	bool taken;

	if (fd < 0)
		return false;
	taken = setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
		bind(fd, any, size) < 0 && errno == EADDRINUSE;
	close(fd);
	return taken;
}

static bool port_is_taken(unsigned port)
{
	const struct sockaddr_in four = { AF_INET, htons((uint16_t)port) };
	const struct sockaddr_in6 six = { AF_INET6, htons((uint16_t)port) };

	return is_taken((const struct sockaddr *)&four, sizeof(four)) ||
	       is_taken((const struct sockaddr *)&six, sizeof(six));
}

static const struct in_addr *as_four(const struct sockaddr *address)
{
	return &((const struct sockaddr_in *)(const void *)address)->sin_addr;
}

static const struct in6_addr *as_six(const struct sockaddr *address)
{
	return &((const struct sockaddr_in6 *)(const void *)address)->sin6_addr;
}

static bool has_address(const struct addrinfo *list, const struct sockaddr *address)
{
	for (; list && is_ip(address); list = list->ai_next) {
		if (list->ai_family != address->sa_family)
			continue;
		if (list->ai_family == AF_INET
			    ? as_four(list->ai_addr)->s_addr == as_four(address)->s_addr
			    : IN6_ARE_ADDR_EQUAL(as_six(list->ai_addr), as_six(address)))
			return true;
	}
	return false;
}

static bool share_address(const struct addrinfo *a, const struct addrinfo *b)
{
	for (; b; b = b->ai_next)
		if (has_address(a, b->ai_addr))
			return true;
	return false;
}

static bool is_loopback(const struct addrinfo *host)
{
	if (host->ai_family == AF_INET)
		return ntohl(as_four(host->ai_addr)->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(as_six(host->ai_addr));
}

static bool is_here(const struct addrinfo *host, const struct ifaddrs *interfaces)
{
	for (; interfaces; interfaces = interfaces->ifa_next)
		if (has_address(host, interfaces->ifa_addr))
			return true;
	return is_loopback(host);
}

/* The child ends soon, so it frees none of the lists. */
static int resolve(const char *name, int flags, struct addrinfo **out)
{
	return getaddrinfo(name, NULL, &(struct addrinfo){ flags, .ai_socktype = SOCK_STREAM },
			   out);
}

/* As torchrun's _matches_machine_hostname(), which looks at no interface. */
static enum net_answer is_own_name(const char *name, const struct addrinfo *host,
				   const char *own_name)
{
	struct addrinfo *own, *numeric;

	if (streq(name, "localhost") || streq(name, own_name) ||
	    (resolve(name, AI_NUMERICHOST, &numeric) == 0 && is_loopback(numeric)))
		return NET_YES;
	if (resolve(own_name, AI_CANONNAME, &own) != 0)
		return NET_UNKNOWN;
	return answer(streq(own->ai_canonname, name) || share_address(host, own));
}

static enum net_answer is_other_node(const struct addrinfo *host, const char *nodes)
{
	struct span rest = span_of(nodes), node;

	while (span_next(&rest, ',', &node)) {
		struct addrinfo *addresses;
		char name[NI_MAXHOST];

		snprintf(name, sizeof(name), "%.*s", SPAN_ARGS(node));
		if (resolve(name, 0, &addresses) != 0)
			return NET_UNKNOWN;
		if (share_address(host, addresses))
			return NET_YES;
	}
	return nodes ? NET_NO : NET_UNKNOWN;
}

/* Each answer so far goes out before a look-up, which may not return in time. */
static void tell(const struct net_answers *answers)
{
	file_write_all(STDOUT_FILENO, (const char *)answers, sizeof(*answers));
}

static void look_up_master(const struct question *question, const struct ifaddrs *interfaces,
			   struct net_answers *out)
{
	const struct net_endpoint *endpoint = &question->query->endpoint;
	struct addrinfo *host;
	int error;

	tell(out);
	error = resolve(endpoint->host, 0, &host);
	if (error == EAI_SYSTEM || error == EAI_MEMORY)
		return;
	out->resolves = answer(!error);
	if (error) {
		snprintf(out->resolver_error, sizeof(out->resolver_error), "%s",
			 gai_strerror(error));
		return;
	}
	if (interfaces)
		out->is_here = answer(is_here(host, interfaces));
	if (!endpoint->is_c10d || gethostname(out->own_name, sizeof(out->own_name) - 1) < 0)
		return;
	tell(out);
	if (out->is_here == NET_YES || question->query->is_first_node)
		out->is_own_name = is_own_name(endpoint->host, host, out->own_name);
	if (out->is_here == NET_NO && out->is_own_name == NET_NO)
		out->is_other_node = is_other_node(host, question->nodes);
}

/* A task has one thread, so its child may use the resolver. The deadline covers a held lock. */
static int find_out(const void *data)
{
	const struct question *question = data;
	const struct net_endpoint *endpoint = &question->query->endpoint;
	struct net_answers answers = { 0 };
	struct ifaddrs *interfaces = NULL;

	environ = (char **)question->env; /* for the resolver's LOCALDOMAIN and HOSTALIASES */
	if (endpoint->port)
		answers.port_is_taken = answer(port_is_taken(endpoint->port));
	if (getifaddrs(&interfaces) == 0)
		list_interfaces(interfaces, &answers);
	if (endpoint->host[0])
		look_up_master(question, interfaces, &answers);
	tell(&answers);
	return 0;
}

void net_probe(struct net_facts *net, char *const *env, const char *nodes)
{
	const struct question question = { &net->query, env, nodes };
	struct child child = { .work = find_out, .data = &question, .timeout_ms = DEADLINE_MS };
	const size_t size = sizeof(net->answers);

	child_run(&child, 1);
	net->answers = (struct net_answers){ 0 };
	if (child.output.length >= size)
		memcpy(&net->answers, child.output.data + (child.output.length / size - 1) * size,
		       size);
	text_free(&child.output);
}
