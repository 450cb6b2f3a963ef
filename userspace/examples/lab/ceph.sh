#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# A Ceph monitor in guest a and an OSD in guest b, which speak only RDMA: softib-lab run -- ./ceph.sh
set -euo pipefail

cluster=$(</proc/sys/kernel/random/uuid)
osd=$(</proc/sys/kernel/random/uuid)

# The messenger's own sizes would lock 4 GiB in each process, and its polling would hold the CPU.
for guest in a b; do
	# shellcheck disable=SC2087 # the cluster's id is known here
	ssh "$guest" 'mkdir -p /etc/ceph /run/ceph/data && cat >/etc/ceph/ceph.conf' <<-EOF
		[global]
		fsid = $cluster
		mon_host = v2:10.0.1.1:3300
		public_network = 10.0.1.0/24
		ms_type = async+rdma
		ms_async_rdma_device_name = ib0
		ms_async_rdma_buffer_size = 32768
		ms_async_rdma_send_buffers = 256
		ms_async_rdma_receive_buffers = 1024
		ms_async_rdma_receive_queue_len = 256
		ms_async_rdma_polling_us = 0
		auth_cluster_required = none
		auth_service_required = none
		auth_client_required = none
		client_mount_timeout = 60
		keyring = /run/ceph/keyring
		log_file = /run/ceph/\$name.log
		mon_cluster_log_file = /run/ceph/cluster.log
		mon_data = /run/ceph/data
		osd_data = /run/ceph/data
		osd_objectstore = memstore
		osd_pool_default_size = 1
	EOF
done

# A daemon stays in the foreground, since registered memory does not survive its fork.
monmaptool --create --fsid "$cluster" --addv a '[v2:10.0.1.1:3300]' /run/ceph/monmap >/dev/null
ceph-mon -i a --mkfs --monmap /run/ceph/monmap
ceph-mon -i a -f &
ceph osd new "$osd" >/dev/null
ssh b ceph-osd -i 0 --mkfs --no-mon-config --osd-uuid "$osd"
ssh -n b ceph-osd -i 0 -f &
ceph osd pool create objects 1

head -c 4M /dev/urandom >/run/ceph/object
rados -p objects put first /run/ceph/object
rados -p objects get first - | cmp - /run/ceph/object
echo "the object came back whole"
