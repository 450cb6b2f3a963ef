# SPDX-License-Identifier: GPL-2.0

obj-m += softib.o

softib-objects := main.o
softib-objects += $(addprefix fabric/,cabling.o element.o netlink.o netlink_cable.o netlink_dump.o \
	netlink_node.o offer.o rdma_link.o realm.o)
softib-objects += $(addprefix verbs/,ah.o context.o cq.o device.o mapping.o mr.o port.o post.o qp.o)
softib-objects += $(addprefix transport/,completer.o cq.o datagram.o hca.o linger.o memory.o \
	path.o piggyback.o qp.o qp_state.o rc.o recv_queue.o replier.o requester.o responder.o ring.o \
	send_queue.o sender.o)
softib-objects += $(addprefix switch/,attendant.o exit.o forward.o switch.o)
softib-objects += $(addprefix mgmt/,agent.o forwarding.o mad.o pma.o port_info.o sma.o \
	switch_info.o)
softib-objects += $(addprefix link/,arbiter.o cable.o deframer.o frame.o framer.o lanes.o patch.o \
	port.o retry.o training.o transmit.o watch.o)
softib-objects += $(addprefix carrier/,ethernet.o tap.o udp.o)
softib-objects += $(addprefix engine/,engine.o runner.o)
softib-objects += $(addprefix wire/,aeth.o crc.o crc32.o opcode.o packet.o)
softib-y := $(addprefix drivers/softib/,$(softib-objects))

ccflags-y += -I$(src)/drivers/softib -I$(src)/uapi -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# $(call softib-probe,NAME,HEADER,REGEX): defines HAVE_NAME for compat.h if the kernel's header
# matches. Stable kernels backport, so version numbers do not tell.
softib-probe = $(shell grep -qsPz '$(3)' $(srctree)/include/$(2) && echo -DHAVE_$(1))
softib-features := $(call softib-probe,HRTIMER_SETUP,linux/hrtimer.h,void hrtimer_setup\b)
softib-features += $(call softib-probe,CREATE_CQ_BUNDLE,rdma/ib_verbs.h,\*create_cq\b[^;]*attr_bundle)
ccflags-y += $(softib-features)
