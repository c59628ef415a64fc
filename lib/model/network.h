/* SPDX-License-Identifier: Apache-2.0 */
/* Where a step's ranks are to meet, and what one node found out about that. */
#pragma once

#include "base/util.h"

#define NET_INTERFACES_MAX 256

struct net_endpoint {
	char host[256];			       /* empty if unknown */
	unsigned port;			       /* 0 if unknown, or if another step listens on it */
	const char *host_source, *port_source; /* the option or variable, for messages */
	bool is_c10d; /* torchrun starts the store on whichever node takes `host` for itself */
};

/* What is worth finding out. Whatever may still change before the program starts is left out. */
struct net_query {
	const char *nccl_interfaces, *gloo_interfaces; /* the variables' values, or NULL */
	struct net_endpoint endpoint;
	bool is_first_node; /* of its step */
};

/* One that has an IP address. */
struct net_interface {
	char name[16];
	bool is_running;
};

enum net_answer { NET_UNKNOWN, NET_YES, NET_NO };

/* Holds no pointer, so that a child can hand it over as it is. Zeroes are unknown. */
struct net_answers {
	size_t interface_count;
	struct net_interface interfaces[NET_INTERFACES_MAX];
	enum net_answer port_is_taken;
	enum net_answer resolves;
	char resolver_error[80];
	enum net_answer is_here;       /* the host's address is one of this node's */
	enum net_answer is_own_name;   /* torchrun on this node takes the host for itself */
	enum net_answer is_other_node; /* its address is that of another node of the job */
	char own_name[72];
};

struct net_facts {
	struct net_query query;
	struct net_answers answers;
};
