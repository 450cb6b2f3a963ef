# SPDX-License-Identifier: GPL-2.0

obj-m += softib.o

softib-objects := main.o rdma_link.o
softib-objects += $(addprefix verbs/,ah.o context.o cq.o device.o mapping.o mr.o port.o post.o qp.o)
softib-objects += $(addprefix transport/,completer.o cq.o datagram.o hca.o memory.o path.o qp.o \
	qp_state.o rc.o recv_queue.o replier.o requester.o responder.o ring.o send_queue.o sender.o)
softib-objects += $(addprefix mgmt/,agent.o mad.o pma.o port_info.o sma.o)
softib-objects += $(addprefix link/,arbiter.o cable.o deframer.o frame.o framer.o lanes.o port.o \
	retry.o training.o watch.o)
softib-objects += carrier/ethernet.o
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
