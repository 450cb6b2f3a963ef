# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # take-samples uses the variables
# Sets up each contender (softib, rxe, siw or sockets), between two guests or within one.

QPERF_PORT=19765
LOCAL_ADDRESS=10.0.1.1
VETH_SERVER=10.0.2.1
VETH_CLIENT=10.0.2.2
# What precedes the command of a sockets client.
CLIENT_PREFIX=()
declare -A SERVER_DEVICE=([softib]=ib0 [rxe]=rxe0 [siw]=siw0)
declare -A CLIENT_DEVICE=([softib]=ib0 [rxe]=rxe0 [siw]=siw0)

on_each_guest() {
	lab exec a "$@"
	((GUESTS == 1)) || lab exec b "$@"
}

# rxe needs an Ethernet netdev with an address. This one gives it the MTU that softib has.
set_up_network() {
	NETDEV=eth0
	((GUESTS == 1)) || return 0
	NETDEV=dummy0 SERVER=$LOCAL_ADDRESS CLIENT_GUEST=a
	lab exec a sh -ec "modprobe dummy numdummies=0; ip link add $NETDEV mtu 9000 up type dummy
		ip address add $SERVER/24 dev $NETDEV"
}

set_up_sockets() {
	lab exec a sh -c 'iperf3 -sD; setsid -f qperf </dev/null >/dev/null 2>&1'
	wait_until 30 server_listens "$QPERF_PORT" || die "qperf did not start"
}

# add_link TYPE
add_link() {
	on_each_guest rdma link add "${SERVER_DEVICE[$1]}" type "$1" netdev "$NETDEV"
}

set_up_softib() {
	on_each_guest modprobe softib
	((GUESTS == 1)) || {
		add_link softib
		return
	}
	CLIENT_DEVICE[softib]=ib1
	lab exec a rdma link add ib0 type softib netdev lo
	lab exec a rdma link add ib1 type softib netdev lo
}

set_up_rxe() {
	on_each_guest modprobe rdma_rxe
	add_link rxe
}

build_siw() {
	# shellcheck disable=SC2016 # the inner shell has the arguments
	slow_step "building siw from the kernel's source, once" "$2" in_root sh -ec '
		tar -xf /usr/src/linux-source-6.12.tar.xz -C "$1" --no-same-owner --strip-components=5 \
			linux-source-6.12/drivers/infiniband/sw/siw
		make -j"$3" -C "$2/build" M="$1" CONFIG_RDMA_SIW=m modules' - "$1" "$MODULES" "$JOBS"
}

set_up_siw() {
	local guest

	if [[ $BACKEND == native ]]; then
		on_each_guest modprobe -a siw rdma_ucm
		add_link siw
		return
	fi
	prepare_kernel 6.12
	cached "$CACHE/siw-$RELEASE" build_siw
	on_each_guest modprobe -a iw_cm rdma_ucm libcrc32c
	for guest in a $( ((GUESTS == 1)) || echo b); do
		lab exec "$guest" sh -c 'cat >/tmp/siw.ko && insmod /tmp/siw.ko' <"$CACHE/siw-$RELEASE/siw.ko"
	done
	add_link siw
}

# Two more HCAs, near and far, with three switches between them.
set_up_switches() {
	# shellcheck disable=SC2016 # for the guest's shell
	lab exec a sh -ec '
		for name in s1 s2 s3; do softib switch add $name ports 2; done
		softib hca add near; softib hca add far
		softib cable add near to s1; softib cable add s1 to s2; softib cable add s2 to s3
		softib cable add far to s3
		opensm --once --guid "0x$(tr -d : </sys/class/infiniband/near/ports/1/gids/0 | cut -c 17-)" \
			--config /dev/null --log_file /tmp/opensm.log' >/dev/null
	wait_active far
}

# The client's end has a namespace of its own, or TCP would take the loopback device.
set_up_veth() {
	lab exec a sh -ec "ip netns add client
		ip link add veth0 mtu 1500 up type veth peer name veth1 mtu 1500 netns client
		ip address add $VETH_SERVER/24 dev veth0
		ip -n client address add $VETH_CLIENT/24 dev veth1
		ip -n client link set veth1 up"
}

await_contenders() {
	local contender

	for contender in $CONTENDERS; do
		[[ $contender == sockets ]] || wait_active "${CLIENT_DEVICE[$contender]}"
	done
}
