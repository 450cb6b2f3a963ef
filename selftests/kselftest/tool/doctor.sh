#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Causes each problem that `softib doctor` knows, and runs the command that it names. Also top and
# `fabric draw`. The installation is damaged only within a mount namespace.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/flows.sh"

# shellcheck disable=SC2034 # the library removes them
NAMESPACES=(sibdoctor)
DOCTOR=(softib doctor interval 0.1)
MODULES=/lib/modules/$(uname -r)

# run_doctor [WRAPPER...]: sets REPORT and STATUS.
run_doctor() {
	STATUS=0
	REPORT=$("$@" "${DOCTOR[@]}" 2>&1) || STATUS=$?
}

is_healthy() {
	run_doctor "$@"
	((STATUS == 0))
}

await_healthy() {
	wait_until "$PATIENCE" is_healthy "$@" || fail "$REPORT"
}

# reports PATTERN [WRAPPER...]: the pattern may span the lines of a problem.
reports() {
	run_doctor "${@:2}"
	((STATUS == 1)) && [[ $REPORT =~ $1 ]]
}

await_report() {
	wait_until "$PATIENCE" reports "$@" || fail "$REPORT"$'\n'"status $STATUS, and no match for: $1"
}

# The command of the first problem in the last report.
remedy() {
	local rest=${REPORT#*Run: }

	echo "${rest%%$'\n'*}"
}

run_remedy() {
	eval "$(remedy)"
	await_healthy
}

# after_mounting SCRIPT COMMAND...
after_mounting() {
	unshare --mount sh -ec "$1"'; exec "$@"' sh "${@:2}"
}

reset_fabric() {
	kill_jobs
	remove_namespaces || true
	rm -f "$WORK"/{opensm.conf,guid2*}
	rmmod softib
	modprobe softib
}

# manage OPTION...
manage() {
	start_manager opensm hca0 --sweep 0 "$@"
	await_line opensm "SUBNET UP"
}

# connect FROM TO PROGRAM OPTION...: the jobs sink and source, which run until they are killed.
connect() {
	local command=("${@:3}" -F -D 600 -p "$PERFTEST_PORT")

	start sink a "${command[@]}" -d "$2"
	wait_until "$PATIENCE" is_listening "$PERFTEST_PORT"
	start source a "${command[@]}" -d "$1" localhost
}

disconnect() {
	kill_job source
	kill_job sink
}

module_is_absent() {
	rmmod softib
	await_report "^module_missing: " after_mounting "mount -t tmpfs none $MODULES"
	await_report "^module_not_loaded: "
	[[ ! -d /sys/module/softib ]] || fail "doctor loaded the module"
	run_remedy
}

module_is_another() {
	await_report "^module_mismatch: .*rmmod softib" \
		after_mounting "mount --bind $(modinfo -n softib_test) $(modinfo -n softib)"
}

module_is_compressed() {
	local as_installed="mount --bind $WORK/modules $MODULES"

	mkdir "$WORK/modules"
	echo "softib.ko.xz:" >"$WORK/modules/modules.dep"
	objcopy --strip-debug "$(modinfo -n softib)" "$WORK/stripped.ko"
	xz -0 <"$WORK/stripped.ko" >"$WORK/modules/softib.ko.xz"
	await_healthy after_mounting "$as_installed"
	xz -0 <"$(modinfo -n softib_test)" >"$WORK/modules/softib.ko.xz"
	await_report "^module_mismatch: " after_mounting "$as_installed"
}

pair_comes_up() {
	add_link a
	await_report "^no_peer: siba/1.*heard on sibveth0"
	ip link set sibveth1 down
	add_link b
	await_report "no_peer: sibb/1.*Run: ip link set sibveth1 up"
	ip link set sibveth1 up
	await_healthy
	expect_text "$(softib -j doctor interval 0.01)" '^\[\]$'
	expect_text "$(softib top interval 0.01)" "^siba/1 +ACTIVE .* sibb/1 "
}

provider_is_unusable() {
	local providers=(/usr/lib/*/libibverbs/libsoftib-rdmav*.so) unregister hide

	unregister="mount -t tmpfs none /etc/libibverbs.d"
	hide="mount -t tmpfs none ${providers[0]%/*}"
	await_report "^provider_not_registered: " after_mounting "$unregister"
	await_healthy after_mounting "$unregister; $(remedy)"
	await_report "^provider_missing: .*${providers[0]}" after_mounting "$hide"
	await_report "^provider_mismatch: .*does not serve this release" \
		after_mounting "$hide; ln -s $(realpath "${providers[0]}") ${providers[0]%v*}v1.so"
	await_report "^provider_mismatch: .*cannot be loaded" after_mounting "$hide; : >${providers[0]}"
}

device_does_not_open() {
	await_report "^device_unusable: sib., sib..*is missing" \
		after_mounting "mount -t tmpfs none /dev/infiniband"
	await_report "^device_unusable: sib., sib..*cannot open it" \
		after_mounting "mount --bind -o nodev /dev/infiniband /dev/infiniband"
}

user_is_limited() {
	local as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	local own_files="cp -a /dev/infiniband $WORK; mount --bind $WORK/infiniband /dev/infiniband"

	await_report "^device_unusable: .*Permission denied" \
		after_mounting "$own_files; chmod 600 /dev/infiniband/uverbs*" "${as_user[@]}"
	own_files+="; $(remedy)"
	await_healthy after_mounting "$own_files" prlimit --memlock=$((64 << 20)) "${as_user[@]}"
	await_report "^locked_memory: .*only 64 KiB" \
		after_mounting "$own_files" prlimit --memlock=65536 "${as_user[@]}"
	await_healthy prlimit --memlock=65536
}

errors_rise() {
	connect siba sibb ib_write_bw -s 8K -t 4
	impair a loss 20%
	await_report "rising_errors: siba/1.*cable_resends by"
	repair a
	disconnect
	await_healthy
}

three_hosts() {
	local n

	reset_fabric
	ip netns add sibdoctor
	ip -n sibdoctor link add bridge up type bridge
	for n in 1 2 3; do
		ip -n sibdoctor link add "to$n" up master bridge type veth peer name "eth$n"
		ip -n sibdoctor link set "eth$n" up
		ip netns exec sibdoctor rdma link add "sib$n" type softib netdev "eth$n"
	done
	await_active sib1 sib2 sib3
	await_healthy ip netns exec sibdoctor
	expect_text "$REPORT" "fabric of 4 nodes"
}

switch_is_healthy() {
	reset_fabric
	build_fabric "chain 1 hcas 3"
	await_healthy
}

cable_is_missing() {
	softib cable pull hca1
	await_report "^no_peer: sw0/2.*pulled"
	run_remedy
	softib hca add "it's"
	await_report "^no_peer: it's/1.*no cable"
	softib cable delete hca2
	softib hca delete hca2
	eval "$(remedy | sed s/SWITCH/sw0/)"
	await_healthy
}

fault_is_left() {
	softib fault set hca1 loss 1%
	await_report "^fault_set: hca1/1"
	expect_text "$(softib fabric draw interval 0.01)" "fault set"
	run_remedy
}

receive_queue_is_shallow() {
	connect hca0 hca1 ib_send_bw -s 64 -r 16 -t 128
	await_rise hca1/1 rx_packets 100
	signal sink STOP
	await_report "shallow_receive_queue: hca1/1.*holds 0 of "
	disconnect
	await_healthy
}

description_stays_text() {
	local text=$'"]; \\N <b>&lt; \e[2J\a\n\xff é\\' shown='"]; \N <b>&lt; \x1b[2J\x07\x0a\xff é'\\

	softib hca set hca0 description "$text"
	[[ $(softib top interval 0.01) == *"$shown"* ]]
	[[ $(softib fabric draw interval 0.01) == *'\n\"]; \\N <b>&amp;lt; \\x1b[2J\\x07\\x0a\\xff é\\",'* ]]
	[[ $({ softib -j top interval 0.01 && softib -j fabric draw interval 0.01; } |
		jq -r '.ports[0].peer_description // .nodes[1].description') == \
		"${text/$'\xff'/�}"$'\n'"${text/$'\xff'/�}" ]]
	softib cable pull hca0
	await_report "^no_peer: "
	[[ $REPORT != *[$'\e\a\xff']* ]]
	run_remedy
}

# top_in_terminal q|INT: with so long an interval, only the resize can paint a twelfth row.
top_in_terminal() {
	local modes

	rm -f "$WORK/keys"
	mkfifo "$WORK/keys"
	start top a sh -c "TERM=xterm script -qfec \"\$0\" /dev/null <>$WORK/keys" "
		tty >$WORK/tty; stty rows 8 cols 100; stty -g
		sh -c 'echo \$\$ >$WORK/pid; exec softib top interval 3600' && stty -g"
	await_line top "q quits"
	stty -F "$(<"$WORK/tty")" rows 12
	await_line top $'\e\\[12H'
	if [[ $1 == q ]]; then echo q >"$WORK/keys"; else kill -INT "$(<"$WORK/pid")"; fi
	await_end top 0 "$PATIENCE"
	modes=$(log_of top | head -n 1)
	[[ $(log_of top) == *$'\e[?25h\e[?1049l'*"$modes" ]] || fail "the terminal was not restored"
}

load_shows() {
	build_fabric "chain 1 hcas 3" rate 1mbit
	flood 0 1:0 2:0:3
	softib -j top interval 0.5 count 2 >"$WORK/tables"
	expect_text "$(jq -sc 'map(.ports[] | select(.node == "sw0" and .port == 1) |
		[.tx_rate > 0, (.lanes[] | select(.tx_rate > 0).vl)])' "$WORK/tables")" \
		'^\[\[true,0,3\],\[true,0,3\]\]$'
	expect_text "$(softib top node hca1 interval 0.5)" "^hca1/1 +ACTIVE +0 +[0-9.]+k .* sw0/2 "
	expect_text "$(softib fabric draw interval 0.5)" 'n0 -- n1 .*dir=forward.*bit/s'
	await_healthy
}

manager_is_missing() {
	reset_fabric
	build_fabric "fat-tree 4 radix 4"
	await_report "^no_manager: .*Run: opensm --daemon --guid $(port_guid hca0)"
	manage
	await_healthy
}

port_is_disabled() {
	ibportstate -C hca1 -D 0 1 disable
	await_report "^no_peer: hca1/1.*disabled"
	run_remedy
}

lane_is_dead() {
	printf '%s\n' "qos TRUE" "qos_vlarb_low 0:64" "qos_vlarb_high 0:0" "qos_sl2vl 0,1,15" >"$WORK/opensm.conf"
	signal opensm HUP
	connect hca0 hca3 ib_write_bw -s 64 -t 1 -u 24 --sl 1
	await_report "no_weight: sw.*hca0/1.*Add 1:64 to qos_vlarb_low"
	disconnect
	await_healthy
	connect hca0 hca3 ib_write_bw -s 64 -t 1 -u 24 --sl 2
	await_report "no_lane: .*hca0/1.*SL 2 "
	disconnect
}

partitions_differ() {
	kill_jobs
	rm "$WORK/opensm.conf"
	cat >"$WORK/partitions.conf" <<-EOF
		Default=0x7fff : ALL=limited, SELF=full;
		left=0x1 : $(port_guid hca1)=limited, $(port_guid hca2)=limited;
		right=0x2 : $(port_guid hca3)=full;
	EOF
	manage --Pconfig "$WORK/partitions.conf"
	await_report "^partition_mismatch: hca1/1, hca2/1.*0x0001 has only limited members"
	sed -i /left/s/limited/full/ "$WORK/partitions.conf"
	signal opensm HUP
	await_healthy
	connect hca1 hca3 ib_write_bw -s 64 -t 1 -u 24 --pkey_index 1
	await_report "partition_mismatch: hca1/1.*P_Key 0x8001 to hca3/1"
	disconnect
}

# UD has no connection to examine, so doctor can only use the counters.
datagrams_are_refused() {
	connect hca1 hca3 ib_send_bw -c UD -s 64 --pkey_index 1
	await_report "partition_mismatch: sw.*drop_tx_partition by"
	disconnect
}

# minhop sends each flow two hops the short way round.
credit_loop() {
	local remedy

	build_fabric "ring 5"
	sweep hca0
	await_report "^credit_loop: (sw./., ){4}sw./..*On VL 0,"
	read -ra remedy <<<"$(remedy)"
	sweep hca0 "${remedy[@]:2}"
	await_healthy
}

# healthy_under SHAPE OPENSM_OPTION...
healthy_under() {
	build_fabric "$1"
	sweep hca0 "${@:2}"
	await_healthy
}

ipoib_needs_manager() {
	local interface

	[[ ! -d /sys/module/ib_ipoib ]] || skip "IPoIB is in use"
	build_fabric "chain 1 hcas 2"
	trap 'rmmod ib_ipoib' EXIT
	modprobe ib_ipoib
	await_healthy
	interface=$(ls /sys/class/infiniband/hca1/device/net)
	ip link set "$interface" up
	await_report "^no_manager: hca1/1.*IPoIB interface $interface"
	sweep hca0
	await_report "^no_manager: hca1/1"
	manage
	await_healthy
}

roce_is_healthy() {
	reset_fabric
	rdma link add siba type softib_roce netdev sibveth0
	await_healthy
	expect_text "$(softib top interval 0.01)" "^siba/1 +ACTIVE "
	ip link set sibveth0 down
	await_report "^no_peer: siba/1"
	run_remedy
}

begin_fabric_script
prepare "a module that is missing, or not loaded" module_is_absent
check "a loaded module that is not the installed one" module_is_another
prepare "a port with no peer, and then a healthy pair" pair_comes_up
check "a provider that is not registered, missing, or for another libibverbs" provider_is_unusable
if is_long; then
	check "a device that does not open" device_does_not_open
	check "a user without access, or with little locked memory" user_is_limited
	check "rising errors" errors_rise
	check "three hosts and their elected switch are healthy" three_hosts
fi
prepare "a healthy switch" switch_is_healthy
check "a fault that is left set" fault_is_left
check "a hostile description stays text" description_stays_text
check "top follows a resize, and restores the terminal on SIGINT" top_in_terminal INT
is_long || end_script
check "top ends on q" top_in_terminal q
check "a receive queue too shallow for its sender" receive_queue_is_shallow
check "a pulled cable, and a missing one" cable_is_missing
prepare "no subnet manager, and then a healthy fat tree" manager_is_missing
check "a disabled port" port_is_disabled
check "a lane with no weight, and an SL with no lane" lane_is_dead
check "mismatched partitions" partitions_differ
check "datagrams in the wrong partition" datagrams_are_refused
check "a credit loop" credit_loop
check "a RoCE device, healthy and then down" roce_is_healthy
check "top and the drawing show the load on each lane" load_shows
check "a compressed module" module_is_compressed
check "IPoIB without a running subnet manager" ipoib_needs_manager
check "opensm's default lanes and three levels are healthy" healthy_under "fat-tree 16 radix 4" --qos
check "a large fat tree is healthy" healthy_under "fat-tree 648"
end_script
