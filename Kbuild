# SPDX-License-Identifier: GPL-2.0

obj-m += softib.o

softib-objects := main.o
softib-objects += $(addprefix fabric/,cabling.o capture.o client.o dump.o element.o identity.o \
	netlink.o netlink_cable.o netlink_dump.o netlink_fabric.o netlink_fault.o \
	netlink_forwarding.o netlink_node.o netlink_qos.o netlink_qp.o netlink_route.o \
	netlink_status.o offer.o rdma_link.o realm.o roce_link.o subject.o)
softib-objects += $(addprefix verbs/,ah.o charge.o context.o cq.o device.o fast_mr.o herald.o \
	ipoib.o leaving.o mapping.o mr.o multicast.o mw.o poll.o port.o post.o qp.o qp_attr.o \
	srq.o)
softib-objects += $(addprefix transport/,atomic.o becn.o binding.o blame.o build.o cause.o \
	completer.o cq.o datagram.o dcqcn.o groups.o hca.o keepalive.o linger.o local.o memory.o \
	migration.o path.o piggyback.o placement.o qp.o qp_state.o recv_queue.o replier.o \
	requester.o resources.o responder.o ring.o scatter.o segment.o send_queue.o sender.o \
	smp.o srq.o strict.o throttle.o timeout.o uc.o verify.o victim.o wait.o window.o work.o)
softib-objects += $(addprefix router/,neighbors.o router.o routes.o)
softib-objects += $(addprefix switch/,attendant.o exit.o forward.o marking.o switch.o)
softib-objects += $(addprefix mgmt/,agent.o cca.o congestion_log.o forwarding.o limits.o mad.o \
	pma.o port_info.o sma.o switch_info.o trap.o)
softib-objects += $(addprefix roce/,groups.o listener.o receive.o roce.o send.o train.o)
softib-objects += $(addprefix link/,arbiter.o cable.o deframer.o drop_frame.o drop_report.o \
	fault.o fault_check.o floors.o frame.o framer.o lanes.o patch.o port.o rate.o retry.o \
	store.o tamper.o training.o transmit.o watch.o)
softib-objects += $(addprefix carrier/,ethernet.o inbox.o tap.o udp.o)
softib-objects += $(addprefix engine/,engine.o runner.o)
softib-objects += $(addprefix wire/,aeth.o crc.o crc32.o crc32_fold.o opaque.o opcode.o packet.o \
	roce.o)
softib-y := $(addprefix drivers/softib/,$(softib-objects))

ccflags-y += -I$(src)/drivers/softib -I$(src)/uapi -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# $(call softib-probe,NAME,HEADER,REGEX): defines HAVE_NAME for compat.h if the kernel's header
# matches. Stable kernels backport, so version numbers do not tell.
softib-probe = $(shell grep -qsPz '$(3)' $(srctree)/include/$(2) && echo -DHAVE_$(1))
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
softib-features += $(call softib-probe,WQ_PERCPU,linux/workqueue.h,\bWQ_PERCPU\s*=)
ccflags-y += $(softib-features)
