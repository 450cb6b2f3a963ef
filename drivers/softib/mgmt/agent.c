// SPDX-License-Identifier: GPL-2.0
/*
 * Dispatches a MAD to the agent of its class, checks its M_Key or CC_Key, and builds the response.
 */
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "mgmt/attributes.h"

#define ATTRIBUTE_SM_INFO	0x0020
#define CONGESTION_VERSION	2
#define RESPONSE_TIME_1_S	18

enum class_port_info_field {
	BASE_VERSION	= SOFTIB_FIELD(0, 8),
	CLASS_VERSION	= SOFTIB_FIELD(8, 8),
	RESPONSE_TIME	= SOFTIB_FIELD(59, 5),
};

void softib_managed_node_init(struct softib_managed_node *node, enum softib_node_type type,
			      u64 guid, struct softib_managed_port *ports, u8 port_count)
{
	*node = (struct softib_managed_node){
		.type = type,
		.port_count = port_count,
		.guid = guid,
		.system_guid = guid,
		.vendor_id = SOFTIB_VENDOR_ID,
		.device_id = SOFTIB_DEVICE_ID,
		.ports = ports,
	};
}

void softib_managed_port_init(struct softib_managed_port *managed,
			      struct softib_port *port)
{
	managed->port = port;
	port->managed = managed;
	managed->capabilities = SOFTIB_CAP_SL_MAPPING | SOFTIB_CAP_SYSTEM_IMAGE_GUID |
				SOFTIB_CAP_EXTENDED_SPEEDS | SOFTIB_CAP_MASK2 | SOFTIB_CAP_TRAPS;
	if (port->node_type == SOFTIB_NODE_HCA)
		managed->capabilities |= SOFTIB_CAP_CLIENT_REREGISTER | SOFTIB_CAP_MASK_NOTICE |
					 SOFTIB_CAP_MIGRATION;
	managed->hoq_lifetime = SOFTIB_LIFETIME_FOREVER;
	softib_trap_init(managed);
}

void softib_managed_port_stop(struct softib_managed_port *managed)
{
	softib_task_cancel(&managed->trap.task);
	kfree(managed->congestion);
	managed->congestion = NULL;
}

enum softib_mad_status softib_class_port_info_get(const struct softib_query *query)
{
	softib_field_put(query->reply, BASE_VERSION, SOFTIB_MAD_VERSION);
	softib_field_put(query->reply, CLASS_VERSION, query->class_version);
	softib_field_put(query->reply, RESPONSE_TIME, RESPONSE_TIME_1_S);
	return SOFTIB_MAD_OK;
}

/*
 * Checks the M_Key or the CC_Key. A MAD that fails is counted and gets no response. A violation
 * starts the lease period, and unless a MAD with the right key arrives within it, the protect bits
 * are cleared.
 */
static bool key_admits(struct softib_managed_port *managed, const struct softib_mad *mad)
{
	bool is_cc = mad->mgmt_class == SOFTIB_CLASS_CONGESTION;
	struct softib_mkey *mkey = is_cc ? &managed->cc_key : &managed->mkey;
	u64 now = managed->port->engine->now;

	if (mkey->lease_ends && now >= mkey->lease_ends) {
		mkey->protection = 0;
		mkey->lease_ends = 0;
	}
	if (softib_mkey_matches(mkey, mad)) {
		mkey->lease_ends = 0;
		return true;
	}
	/* At protection levels 0 and 1, a Get needs no key. */
	if (mad->method == SOFTIB_METHOD_GET && mkey->protection < SOFTIB_KEY_GUARDS_GETS)
		return true;

	softib_port_drop(managed->port, is_cc ? SOFTIB_CC_KEY_VIOLATIONS : SOFTIB_MKEY_VIOLATIONS);
	if (mkey->lease_seconds && !mkey->lease_ends)
		mkey->lease_ends = now + (u64)mkey->lease_seconds * NSEC_PER_SEC;
	return false;
}

static enum softib_mad_status serve(const struct softib_attribute *attribute,
				    const struct softib_query *query,
				    const struct softib_mad *mad)
{
	enum softib_mad_status status = SOFTIB_MAD_OK;

	/* An unsupported version, method or attribute is answered with the matching status. */
	if (mad->base_version != SOFTIB_MAD_VERSION || mad->class_version != query->class_version)
		return SOFTIB_MAD_BAD_VERSION;
	if (!softib_mad_is_request(mad))
		return SOFTIB_MAD_BAD_METHOD;
	while (attribute->get && attribute->id != be16_to_cpu(mad->attribute))
		attribute++;
	if (!attribute->get)
		return SOFTIB_MAD_BAD_ATTRIBUTE;

	if (mad->method == SOFTIB_METHOD_SET)
		status = attribute->set ? attribute->set(query) : SOFTIB_MAD_BAD_ATTRIBUTE;
	/* The response to a Set carries the attribute's current value, even if the Set failed. */
	return attribute->get(query) ?: status;
}

static void respond(struct softib_mad *mad, u16 status)
{
	if (mad->mgmt_class == SOFTIB_CLASS_DIRECTED)
		status |= SOFTIB_MAD_RETURNING;
	mad->status = cpu_to_be16(status);
	mad->method = SOFTIB_METHOD_GET_RESPONSE;
}

static enum softib_mad_status serve_congestion(const struct softib_query *query,
					       const struct softib_mad *mad)
{
	struct softib_managed_port *end_port = query->end_port;

	memset(query->log, 0, query->reply - query->log);
	if (!end_port->congestion)
		end_port->congestion =
			kzalloc(sizeof(*end_port->congestion), GFP_ATOMIC | __GFP_NOWARN);
	return end_port->congestion ? serve(softib_cca_attributes, query, mad) : SOFTIB_MAD_BUSY;
}

static void build_response(struct softib_managed_node *node, struct softib_managed_port *ingress,
			   struct softib_mad *mad)
{
	bool congestion = mad->mgmt_class == SOFTIB_CLASS_CONGESTION;
	bool subnet = !congestion && mad->mgmt_class != SOFTIB_CLASS_PERF;
	u8 request[sizeof(mad->data)];
	const struct softib_query query = {
		.node = node,
		.ingress = ingress,
		.end_port = softib_node_end_port(node, ingress),
		.class_version = congestion ? CONGESTION_VERSION : SOFTIB_MAD_VERSION,
		.attribute = be16_to_cpu(mad->attribute),
		.modifier = be32_to_cpu(mad->modifier),
		.mkey_matches =
			softib_mkey_matches(&softib_node_end_port(node, ingress)->mkey, mad),
		.request = request,
		.reply = mad->data,
		.log = (u8 *)mad + offsetof(struct softib_mad, route_slid),
	};

	memcpy(request, mad->data, sizeof(request));
	/* Only an SMP's 64 data bytes are cleared: a directed route's paths follow them. */
	memset(mad->data, 0, subnet ? SOFTIB_SMP_DATA_LEN : sizeof(mad->data));
	respond(mad, congestion ? serve_congestion(&query, mad) :
		     serve(subnet ? softib_sma_attributes : softib_pma_attributes, &query, mad));
}

bool softib_agent_reject(struct softib_mad *mad)
{
	if (!softib_mad_is_request(mad))
		return false;
	respond(mad, SOFTIB_MAD_BAD_ATTRIBUTE);
	return true;
}

enum softib_mad_outcome softib_agent_process(struct softib_managed_node *node,
					     struct softib_managed_port *ingress,
					     struct softib_mad *mad)
{
	/* Responses and traps are for a manager, not for an agent. */
	if ((mad->method & SOFTIB_METHOD_RESPONSE) || mad->method == SOFTIB_METHOD_TRAP)
		return SOFTIB_MAD_PASS;
	/* An agent reads counters that shards add to, and changes the paths that they follow. */
	softib_engine_recall(ingress->port->engine);

	switch (mad->mgmt_class) {
	case SOFTIB_CLASS_SUBNET:
	case SOFTIB_CLASS_DIRECTED:
		/* SMInfo is served by the SM, not by the SMA. */
		if (be16_to_cpu(mad->attribute) == ATTRIBUTE_SM_INFO)
			return SOFTIB_MAD_PASS;
		if (!key_admits(softib_node_end_port(node, ingress), mad))
			return SOFTIB_MAD_CONSUMED;
		softib_trap_rcv_repress(softib_node_end_port(node, ingress), mad);
		break;
	case SOFTIB_CLASS_CONGESTION:
		if (!key_admits(softib_node_end_port(node, ingress), mad))
			return SOFTIB_MAD_CONSUMED;
		break;
	case SOFTIB_CLASS_PERF:
		break;
	default:
		return SOFTIB_MAD_PASS;
	}

	/* A TrapRepress gets no response. */
	if (mad->method == SOFTIB_METHOD_TRAP_REPRESS)
		return SOFTIB_MAD_CONSUMED;
	build_response(node, ingress, mad);
	return SOFTIB_MAD_REPLY;
}
