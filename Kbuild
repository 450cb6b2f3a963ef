# SPDX-License-Identifier: GPL-2.0

obj-m += softib.o

softib-objects := main.o trace.o
softib-objects += $(addprefix fabric/netlink/,cable.o capture.o dump.o fabric.o family.o \
	fault.o forwarding.o netlink-gen.o node.o port_status.o qos.o qp.o request.o route.o)
softib-objects += $(addprefix fabric/topology/,cable.o client.o elected_switch.o fabric.o \
	gc.o identity.o net.o node.o rdma_link.o switch_listen.o)
softib-objects += $(addprefix verbs/,ah.o context.o cq.o device.o dm.o dmabuf.o fast_reg.o \
	ipoib_quirk.o memlock.o mmap.o mr.o multicast.o mw.o parent.o poll.o port.o port_event.o \
	post.o qp.o qp_attr.o removal.o srq.o unsent.o)
softib-objects += $(addprefix transport/,hca.o migration.o multicast.o paging.o path.o qp.o \
	qp_state.o receive.o send.o shard.o smp_responder.o tag_matching.o uc.o ud.o)
softib-objects += $(addprefix transport/cc/,becn.o cwnd.o dcqcn.o throttle.o)
softib-objects += $(addprefix transport/diag/,inject.o qp_status.o strict.o)
softib-objects += $(addprefix transport/mr/,bind.o mr.o)
softib-objects += $(addprefix transport/queue/,cq.o ring.o rq.o sq.o srq.o wr_opcode.o)
softib-objects += $(addprefix transport/rc/,atomic.o completer.o flush.o requester.o \
	resources.o responder.o retry.o verify_op.o)
softib-objects += $(addprefix router/,neighbors.o router.o routes.o)
softib-objects += $(addprefix switch/,adaptive.o egress.o forward.o mad.o marking.o paths.o \
	switch.o)
softib-objects += $(addprefix mgmt/,agent.o cca.o congestion_log.o mad.o pma.o \
	port_info.o port_rates.o sma.o switch_info.o switch_tables.o trap.o vendor_qos.o)
softib-objects += $(addprefix roce/,gso.o multicast.o receive.o roce.o send.o)
softib-objects += $(addprefix link/cable/,cable.o cubic.o election.o frame.o hint.o \
	mem_cable.o path_mtu.o receive.o retry.o send.o training.o)
softib-objects += $(addprefix link/fault/,ber.o check.o fault.o inject.o)
softib-objects += $(addprefix link/port/,arbiter.o counters.o drop_report.o \
	negotiate.o packet_alloc.o port.o rate.o receive.o send.o shard.o state.o)
softib-objects += $(addprefix carrier/,endpoint.o ethernet.o frame_pool.o rx_queue.o udp.o \
	udp_socket.o)
softib-objects += $(addprefix engine/,engine.o runner.o shard.o)
softib-objects += $(addprefix wire/,crc32.o crc32_fold.o opcode.o packet.o roce.o \
	unparsed.o vector.o)

ccflags-y += -I$(src)/drivers/softib -I$(src)/uapi -I$(src) \
	-D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# $(call softib-probe,NAME,HEADER,REGEX): defines HAVE_NAME for compat.h if the kernel's header
# matches. Stable kernels backport, so version numbers do not tell.
softib-probe = $(shell grep -qsEz '$(3)' $(srctree)/include/$(2) && echo -DHAVE_$(1))
softib-features := $(call softib-probe,HRTIMER_SETUP,linux/hrtimer.h,void hrtimer_setup\b)
softib-features += $(call softib-probe,CREATE_CQ_BUNDLE,rdma/ib_verbs.h,\*create_cq\b[^;]*attr_bundle)
softib-features += $(call softib-probe,PLACEMENT_VERBS,rdma/ib_verbs.h,IB_DEVICE_FLUSH_GLOBAL)
softib-features += $(call softib-probe,RESIZE_USER_CQ,rdma/ib_verbs.h,\*resize_user_cq\b)
softib-features += $(call softib-probe,REG_MR_DMAH,rdma/ib_verbs.h,\*reg_user_mr\b[^;]*ib_dmah)
softib-features += $(call softib-probe,REPORT_PORT_EVENT,rdma/ib_verbs.h,\*report_port_event\b)
softib-features += $(call softib-probe,UMEM_GET_VA,rdma/ib_umem.h,\*ib_umem_get_va\b)
softib-features += $(call softib-probe,FAST_CRC32_LE,linux/crc32.h,\bcrc32_optimizations\b)
softib-features += $(call softib-probe,TUNNEL_SK,net/udp_tunnel.h,tunnel_sock_release.struct sock\b)
softib-features += $(call softib-probe,TUNNEL_FLAGS,net/udp_tunnel.h,tunnel_xmit_skb[^;]*ipcb_flags)
softib-features += $(call softib-probe,GENL_SPLIT_OPS,net/genetlink.h,struct genl_split_ops\b)
softib-features += $(call softib-probe,SPEED_XDR,rdma/ib_verbs.h,\bIB_SPEED_XDR\b)
softib-features += $(call softib-probe,WQ_PERCPU,linux/workqueue.h,\bWQ_PERCPU\s*=)
softib-features += $(call softib-probe,COMP_CNTRS,rdma/ib_verbs.h,\*create_comp_cntr\b)
softib-features += $(call softib-probe,REG_DMABUF_BUNDLE,rdma/ib_verbs.h,mr_dmabuf\b[^;]*attr_bundle)
softib-features += $(call softib-probe,DMA_BUF_UNLOCKED,linux/dma-buf.h,\bdma_buf_vmap_unlocked\b)
softib-features += $(call softib-probe,MOVE_NOTIFY,linux/dma-buf.h,\*move_notify\b)
softib-features += $(call softib-probe,UNQUOTED_NS,linux/module.h,import_ns. __stringify)
softib-features += $(call softib-probe,GUP_VMAS,linux/mm.h,long get_user_pages_remote\b[^;]*vmas)
ccflags-y += $(softib-features)

ifdef CONFIG_INFINIBAND_ON_DEMAND_PAGING
softib-objects += $(addprefix verbs/odp/,fault.o mirror.o verbs.o)
endif
ifneq ($(filter -DHAVE_COMP_CNTRS,$(softib-features)),)
softib-objects += verbs/comp_cntr.o
endif
softib-y := $(addprefix drivers/softib/,$(softib-objects))
