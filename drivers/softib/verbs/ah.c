// SPDX-License-Identifier: GPL-2.0
/* Address handles, and conversion between struct rdma_ah_attr and struct softib_path. */
#include <linux/if_vlan.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "verbs/objects.h"

static int find_netdev(struct softib_ethernet *ethernet, const struct ib_gid_attr *source)
{
	const struct net_device *netdev;
	int err = -ENODEV;

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(source);
	/* A macvlan on the port's netdev may be in another namespace, where nothing listens. */
	if (!IS_ERR(netdev) &&
	    net_eq(dev_net(netdev), softib_device_of(source->device)->roce->net)) {
		ethernet->ifindex = netdev->ifindex;
		if (is_vlan_dev(netdev))
			ethernet->vlan = SOFTIB_CQE_VLAN | vlan_dev_vlan_id(netdev);
		err = 0;
	}
	rcu_read_unlock();
	return err;
}

/*
 * Fills in the RoCE part of @path. The RDMA core has checked that there is a GRH and a source GID,
 * and has resolved the next hop's MAC address.
 */
static int add_ethernet(struct softib_path *path, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	const struct ib_gid_attr *source = grh->sgid_attr;
	bool is_ipv4 = ipv6_addr_v4mapped((struct in6_addr *)&source->gid);

	if (source->gid_type == IB_GID_TYPE_ROCE)
		path->ethernet.framing = SOFTIB_FRAMING_ROCE_V1;
	else if (is_ipv4 == ipv6_addr_v4mapped((struct in6_addr *)&grh->dgid))
		path->ethernet.framing = is_ipv4 ? SOFTIB_FRAMING_IPV4 : SOFTIB_FRAMING_IPV6;
	else
		return -EAFNOSUPPORT;
	path->dgid_is_own = !softib_gid_is_multicast(&path->dgid) &&
			    softib_roce_has_gid(source->device, &grh->dgid, source->gid_type, NULL);
	memcpy(&path->sgid, &source->gid, sizeof(path->sgid));
	memcpy(path->ethernet.dest_mac, attr->roce.dmac, ETH_ALEN);
	return find_netdev(&path->ethernet, source);
}

int softib_path_from_attr(struct softib_path *path, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	*path = (struct softib_path){
		.dlid = rdma_ah_get_dlid(attr),
		.sl = rdma_ah_get_sl(attr) % SOFTIB_SLS,
		.path_bits = rdma_ah_get_path_bits(attr),
		.static_rate = rdma_ah_get_static_rate(attr),
		.port_number = rdma_ah_get_port_num(attr),
		.global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH,
	};
	if (!path->global)
		return 0;
	/* The core has checked the index against its table. */
	path->sgid_index = grh->sgid_index;
	path->hop_limit = grh->hop_limit;
	path->traffic_class = grh->traffic_class;
	path->flow_label = grh->flow_label & SOFTIB_GRH_FLOW;
	memcpy(&path->dgid, &grh->dgid, sizeof(path->dgid));
	return attr->type == RDMA_AH_ATTR_TYPE_ROCE ? add_ethernet(path, attr) : 0;
}

void softib_path_to_attr(const struct softib_path *path, struct rdma_ah_attr *attr)
{
	union ib_gid dgid;

	*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_IB };
	if (path->ethernet.framing != SOFTIB_FRAMING_IB) {
		attr->type = RDMA_AH_ATTR_TYPE_ROCE;
		memcpy(attr->roce.dmac, path->ethernet.dest_mac, ETH_ALEN);
	}
	rdma_ah_set_dlid(attr, path->dlid);
	rdma_ah_set_sl(attr, path->sl);
	rdma_ah_set_path_bits(attr, path->path_bits);
	rdma_ah_set_static_rate(attr, path->static_rate);
	rdma_ah_set_port_num(attr, path->port_number);
	if (!path->global)
		return;
	memcpy(&dgid, &path->dgid, sizeof(dgid));
	rdma_ah_set_grh(attr, &dgid, path->flow_label, path->sgid_index, path->hop_limit,
			path->traffic_class);
}

static int destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct softib_device *device = softib_device_of(ibah->device);

	if (flags & RDMA_DESTROY_AH_SLEEPABLE)
		softib_await_sends_of_ah(ibah);
	softib_ah_table_remove(&device->hca.ahs, softib_ah_of(ibah));
	softib_device_put_quota(device, SOFTIB_AHS);
	return 0;
}

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata)
{
	gfp_t gfp = init->flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL : GFP_ATOMIC;
	struct softib_device *device = softib_device_of(ibah->device);
	struct softib_create_ah_resp response = {};
	struct softib_ah *ah = softib_ah_of(ibah);
	int err;

	ah->pd = softib_pd_of(ibah->pd);
	err = softib_path_from_attr(&ah->path, init->ah_attr) ?:
	      softib_device_get_quota(device, SOFTIB_AHS);
	if (err)
		return err;
	err = softib_ah_table_add(&device->hca.ahs, ah, gfp);
	if (err) {
		softib_device_put_quota(device, SOFTIB_AHS);
		return err;
	}

	response.ah_number = ah->number;
	err = udata ? softib_copy_to_udata(udata, &response, sizeof(response)) : 0;
	if (err)
		destroy_ah(ibah, 0);
	return err;
}

static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	softib_path_to_attr(&softib_ah_of(ibah)->path, attr);
	return 0;
}

const struct ib_device_ops softib_ah_ops = {
	.create_ah = create_ah,
	.create_user_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, softib_ib_ah, ibah),
};
