// SPDX-License-Identifier: GPL-2.0
/*
 * The netlink commands that capture packets. A capture is a buffer that a node's engine fills and
 * one socket reads. The engine never waits for the reader: a record that does not fit is dropped
 * and counted.
 */
#include <linux/kfifo.h>
#include <linux/vmalloc.h>

#include "fabric/netlink/netlink.h"

/* A flow-control packet is two 16-bit words with this layout, and then its CRC. */
#define FLOW_VL		GENMASK(15, 12)
#define FLOW_COUNTER	GENMASK(11, 0)

struct capture {
	struct list_head node;
	struct net *net;
	u32 reader;		/* the socket's netlink port ID */
	const struct net *node_net;	/* only compared, since it may have gone */
	u32 node_index;
	bool has_flow_control;

	struct softib_monitor monitor;
	struct kfifo records;
	void *memory;
	atomic64_t dropped;
	bool has_ended;
	struct {
		struct softib_record header;
		u8 bytes[SOFTIB_MAX_OVERHEAD + SOFTIB_MTU + SOFTIB_ICRC_LEN];
	} next;			/* where the engine's owner builds a record */
};

/* Serializes the commands on captures. It is taken before the topology lock. */
static DEFINE_MUTEX(captures_lock);
/* The list changes under both locks, so closing a socket without a capture needs only this. */
static DEFINE_SPINLOCK(list_lock);
static LIST_HEAD(captures);

static struct capture *capture_of(const struct softib_port *port)
{
	return container_of(port->monitor, struct capture, monitor);
}

static bool has_room(struct capture *capture, u32 length)
{
	if (length <= sizeof(capture->next.bytes) &&
	    sizeof(capture->next.header) + length <= kfifo_avail(&capture->records))
		return true;
	atomic64_inc(&capture->dropped);
	return false;
}

static void append(const struct softib_port *port, enum softib_record_kind kind,
		   enum softib_direction direction, u32 length)
{
	struct capture *capture = capture_of(port);

	capture->next.header = (struct softib_record){
		.time = ktime_get_real_ns(),
		.length = length,
		.kind = kind,
		.direction = direction,
		.port = port->number,
	};
	kfifo_in(&capture->records, &capture->next, sizeof(capture->next.header) + length);
}

static void record_packet(const struct softib_port *port, enum softib_direction direction,
			  const struct softib_packet *packet)
{
	static const u8 kinds[] = {
		[SOFTIB_FRAMING_IB]		= SOFTIB_RECORD_IB,
		[SOFTIB_FRAMING_ROCE_V1]	= SOFTIB_RECORD_ROCE_V1,
		[SOFTIB_FRAMING_IPV4]		= SOFTIB_RECORD_IPV4,
		[SOFTIB_FRAMING_IPV6]		= SOFTIB_RECORD_IPV6,
	};
	struct capture *capture = capture_of(port);

	if (!has_room(capture, packet->length))
		return;
	softib_write_any_packet(packet, capture->next.bytes);
	append(port, kinds[packet->ethernet.framing], direction, packet->length);
}

static void record_credit(const struct softib_port *port, enum softib_direction direction, u8 vl,
			  u32 fctbs, u32 fccl)
{
	struct capture *capture = capture_of(port);
	const __be16 words[] = {
		cpu_to_be16(fctbs & FLOW_COUNTER),
		cpu_to_be16(FIELD_PREP(FLOW_VL, vl) | (fccl & FLOW_COUNTER)),
	};

	if (!capture->has_flow_control || !has_room(capture, sizeof(words)))
		return;
	memcpy(capture->next.bytes, words, sizeof(words));
	append(port, SOFTIB_RECORD_FLOW_CONTROL, direction, sizeof(words));
}

static void end(struct capture *capture)
{
	/* Pairs with the acquire in read_records(): whoever sees the end sees every record. */
	smp_store_release(&capture->has_ended, true);
}

/* A node's ports are all removed together, so the first one ends the capture. */
static void note_port_gone(const struct softib_port *port)
{
	end(capture_of(port));
}

static struct capture *find(const struct net *net, u32 reader)
{
	struct capture *capture;

	list_for_each_entry(capture, &captures, node) {
		if (net_eq(capture->net, net) && capture->reader == reader)
			return capture;
	}
	return NULL;
}

static int attach(struct capture *capture, struct softib_nl_target *target,
		  struct netlink_ext_ack *extack)
{
	softib_for_each_target_port(number, target) {
		if (softib_node_port(target->node, number)->monitor)
			return softib_refuse(extack, -EBUSY, "that port is being captured already");
	}
	capture->node_net = target->node->snet->net;
	capture->node_index = target->node->index;
	softib_runner_lock(target->node->runner);
	softib_for_each_target_port(number, target)
		softib_node_port(target->node, number)->monitor = &capture->monitor;
	softib_runner_unlock(target->node->runner);
	return 0;
}

/*
 * Stops recording. The node may be gone and its index reused, so only ports that point to this
 * capture's monitor are changed.
 */
static void detach(struct capture *capture)
{
	struct softib_node *node;
	struct softib_net *snet;

	mutex_lock(&softib_topology_lock);
	snet = softib_net_find(capture->node_net);
	node = snet ? xa_load(&snet->nodes, capture->node_index) : NULL;
	if (node) {
		softib_runner_lock(node->runner);
		softib_for_each_port(number, node) {
			struct softib_port *port = softib_node_port(node, number);

			if (port->monitor == &capture->monitor)
				port->monitor = NULL;
		}
		softib_runner_unlock(node->runner);
	}
	mutex_unlock(&softib_topology_lock);
	end(capture);
}

static void free_capture(struct capture *capture)
{
	vfree(capture->memory);
	kfree(capture);
}

static void remove_capture(struct capture *capture)
{
	detach(capture);
	spin_lock(&list_lock);
	list_del(&capture->node);
	spin_unlock(&list_lock);
	free_capture(capture);
}

static struct capture *alloc_capture(struct genl_info *info, struct nlattr **attrs)
{
	struct capture *capture = kzalloc(sizeof(*capture), GFP_KERNEL);

	if (!capture)
		return NULL;
	capture->net = genl_info_net(info);
	capture->reader = info->snd_portid;
	capture->has_flow_control = attrs[SOFTIB_A_FLOW_CONTROL];
	capture->monitor = (struct softib_monitor){ record_packet, record_credit, note_port_gone };
	capture->memory = __vmalloc(SOFTIB_CAPTURE_BUFFER, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (capture->memory && !kfifo_init(&capture->records, capture->memory,
					   SOFTIB_CAPTURE_BUFFER))
		return capture;
	free_capture(capture);
	return NULL;
}

static int start(struct sk_buff *skb, struct genl_info *info, struct nlattr **attrs)
{
	struct softib_nl_target target;
	struct capture *capture;
	int err;

	if (!netlink_capable(skb, CAP_NET_RAW))
		return softib_refuse(info->extack, -EPERM, "capturing needs CAP_NET_RAW");
	capture = alloc_capture(info, attrs);
	if (!capture)
		return -ENOMEM;
	mutex_lock(&softib_topology_lock);
	err = softib_nl_find_target(&target, capture->net, attrs, info->extack) ?:
	      attach(capture, &target, info->extack);
	mutex_unlock(&softib_topology_lock);
	if (err) {
		free_capture(capture);
		return err;
	}
	spin_lock(&list_lock);
	list_add(&capture->node, &captures);
	spin_unlock(&list_lock);
	return 0;
}

/*
 * Moves one record into @skb. Returns false if there is none or it does not fit. The link's CRC is
 * computed here, where that delays no packet.
 */
static bool put_record(struct sk_buff *skb, struct capture *capture)
{
	struct softib_record header;
	struct nlattr *attr;
	u32 len, crc_len;
	u8 *bytes;

	if (kfifo_out_peek(&capture->records, &header, sizeof(header)) != sizeof(header))
		return false;
	len = header.length;
	crc_len = header.kind == SOFTIB_RECORD_IB || header.kind == SOFTIB_RECORD_FLOW_CONTROL ?
		  SOFTIB_VCRC_LEN : 0;
	header.length += crc_len;
	if (skb->len + nla_total_size(sizeof(header) + header.length) > SOFTIB_CAPTURE_REPLY)
		return false;
	attr = nla_reserve(skb, SOFTIB_A_RECORD, sizeof(header) + header.length);
	if (!attr || !kfifo_out(&capture->records, nla_data(attr), sizeof(header) + len))
		return false;

	memcpy(nla_data(attr), &header, sizeof(header));
	bytes = nla_data(attr) + sizeof(header);
	if (crc_len) {
		__le16 crc = softib_vcrc(bytes, len);

		memcpy(bytes + len, &crc, sizeof(crc));
	}
	return true;
}

static int read_records(struct capture *capture, struct genl_info *info)
{
	/* Pairs with the release in end(). */
	bool is_over = smp_load_acquire(&capture->has_ended) && kfifo_is_empty(&capture->records);
	struct sk_buff *reply = genlmsg_new(SOFTIB_CAPTURE_REPLY - SZ_1K, GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &softib_nl_family, 0, SOFTIB_CMD_CAPTURE_READ);
	if (!header || (is_over && nla_put_flag(reply, SOFTIB_A_ENDED)) ||
	    nla_put_u64_64bit(reply, SOFTIB_A_DROPPED, atomic64_read(&capture->dropped),
			      SOFTIB_A_PAD)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	while (put_record(reply, capture))
		cond_resched();
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

int softib_nl_capture_new_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr *attrs[SOFTIB_A_MAX + 1];
	int err;

	err = softib_nl_parse(info->nlhdr, attrs, SOFTIB_NL_REQUIRED(SOFTIB_A_NODE), info->extack);
	if (err)
		return err;
	mutex_lock(&captures_lock);
	if (find(genl_info_net(info), info->snd_portid))
		err = softib_refuse(info->extack, -EBUSY, "this socket has a capture");
	else
		err = start(skb, info, attrs);
	mutex_unlock(&captures_lock);
	return err;
}

static int stop_or_read(struct genl_info *info, bool stops)
{
	struct capture *capture;
	int err = 0;

	mutex_lock(&captures_lock);
	capture = find(genl_info_net(info), info->snd_portid);
	if (!capture)
		err = softib_refuse(info->extack, -ENOENT, "this socket has no capture");
	else if (stops)
		detach(capture);
	else
		err = read_records(capture, info);
	mutex_unlock(&captures_lock);
	return err;
}

int softib_nl_capture_stop_doit(struct sk_buff *skb, struct genl_info *info)
{
	return stop_or_read(info, true);
}

int softib_nl_capture_read_doit(struct sk_buff *skb, struct genl_info *info)
{
	return stop_or_read(info, false);
}

void softib_capture_forget(const struct net *net, u32 reader)
{
	struct capture *capture;

	spin_lock(&list_lock);
	capture = find(net, reader);
	spin_unlock(&list_lock);
	if (!capture)
		return;
	/* Only the closing of its socket removes a capture, so it is still there. */
	mutex_lock(&captures_lock);
	remove_capture(capture);
	mutex_unlock(&captures_lock);
}

void softib_captures_exit(void)
{
	while (!list_empty(&captures))
		remove_capture(list_first_entry(&captures, struct capture, node));
}
