#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Self-start, opensm, and the output of the stock tools for a pair of HCAs.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/pair.sh"

lid_of() {
	echo $(($(port "$1" lid)))
}

# diag TOOL ARGUMENT...: on side a, and through its port.
diag() {
	on a "$1" -C siba -P 1 "${@:2}"
}

# field TEXT NAME: the value in a line "NAME:.....VALUE".
field() {
	sed -n "s/^$2:\.*//p" <<<"$1"
}

self_start() {
	each_machine load_module
	add_link a
	expect_text "$(port a phys_state)" Polling
	add_link b
	both await_state ACTIVE "$(scaled 3 10)"
	expect_text "$({ lid_of a && lid_of b; } | sort | xargs)" '^1 2$'
}

describe_port() {
	local guid lid

	guid=$(guid_of a)
	lid=$(lid_of a)
	expect_text "$(on a ibv_devices)" "siba\s+[0-9a-f]{16}"
	expect_text "$(on a ibstat siba)" "State: Active" "Physical state: LinkUp" "Base lid: $lid$" \
		"Port GUID: 0x$guid" "Link layer: InfiniBand" "CA type: softib" "Firmware version: 1\.0\.0" \
		"Hardware version: 1"
	expect_text "$(on a ibv_devinfo -d siba)" "transport:\s+InfiniBand" "PORT_ACTIVE" \
		"active_mtu:\s+4096" "port_lid:\s+$lid$" "link_layer:\s+InfiniBand"
	expect_text "$(on a rdma link show siba/1)" " lid $lid .*state ACTIVE physical_state LINK_UP"
}

node_exporter_reads_the_port() {
	local request='printf "GET /metrics HTTP/1.0\r\n\r\n" | socat -t 60 - TCP:127.0.0.1:9100,shut-none'

	serve "$(tcp_listens 9100)" prometheus-node-exporter --web.listen-address 127.0.0.1:9100 \
		--collector.disable-defaults --collector.infiniband
	trap 'kill_job server' EXIT
	expect_text "$(on_shell a "$request")" '^node_scrape_collector_success\{collector="infiniband"\} 1' \
		'^node_infiniband_info\{board_id="softib",device="siba",firmware_version="1.0.0",hca_type="softib"' \
		'^node_infiniband_state_id\{device="siba",port="1"\} 4' '^node_infiniband_port_data_received_bytes_total'
}

smpquery_peer() {
	local lid

	lid=$(lid_of b)
	expect_text "$(diag smpquery -D nodeinfo 0,1)" "NodeType:\.+Channel Adapter" "PortGuid:\.+0x$(guid_of b)"
	expect_text "$(diag smpquery portinfo "$lid")" "^Lid:\.+$lid$" "^LinkState:\.+Active" \
		"^NeighborMTU:\.+4096" "^VLCap:\.+VL0-14"
	expect_text "$(diag smpquery pkeys "$lid")" " 0: 0xffff"
	on_shell b "printf 'side <b>' >/sys/class/infiniband/sibb/node_desc"
	expect_text "$(diag smpquery nodedesc "$lid")" '\.side <b>$'
}

ibping_peer() {
	local lid

	lid=$(lid_of b)
	start pong b ibping -C sibb -P 1 -S
	wait_until "$PATIENCE" is_answered "$lid"
	expect_text "$(diag ibping -c 5 -f -t 5000 "$lid")" "5 packets transmitted, 5 received"
	kill_job pong
}

# ibping's status is zero even when nothing comes back.
is_answered() {
	[[ $(diag ibping -c 1 -f -t 200 "$1") == *" 1 received"* ]]
}

list_resources() {
	local pid

	start_traffic
	read -r _ pid <"$WORK/requester.log"
	expect_text "$(on a rdma resource show qp link siba/1)" "type SMI" "type GSI" \
		"type RC state RTS .*pid $pid comm softib-verbs"
	expect_text "$(on a rdma resource show mr dev siba)" "mrlen [0-9]+ .*pid $pid "
	stop_traffic
	expect_no_rc_qp a
}

# Prints the bytes that the peer has received, as each of the tools reports them.
received_bytes() {
	echo "$((4 * $(field "$(diag perfquery -x "$1")" PortRcvData)))" \
		"$((4 * $(port b counters/port_rcv_data)))" "$(counter b rx_bytes)" \
		"$(on b rdma -j statistic show link sibb/1 | grep -oP '"rx_bytes":\K[0-9]+')"
}

# Sets the array before for each attempt, since one in which perftest gives up has moved bytes too.
count_and_read() {
	read -ra before < <(received_bytes "$1")
	run_stock ib_read_bw -s 65536 -F -n 5
}

count_traffic() {
	local lid before after i payload=$((5 * 65536))

	lid=$(lid_of b)
	retry_perftest "$WORK"/{server,client}.log count_and_read "$lid" || true
	expect_stock_success
	read -ra after < <(received_bytes "$lid")
	for i in 0 1 2 3; do
		expect_number "the rise of account $i" "$((after[i] - before[i]))" -ge "$payload"
		expect_number "the rise of account $i" "$((after[i] - before[i]))" -le "$((payload * 11 / 10))"
	done
}

opensm_takes_over() {
	start_opensm
	expect_text "$(on b ibstat sibb)" "SM lid: $(lid_of a)$"
	expect_text "$(on b sminfo -C sibb -P 1)" "SMINFO_MASTER"
	expect_text "$(on b saquery -C sibb -P 1 NR)" "port_guid\.+0x$(guid_of a)" "port_guid\.+0x$(guid_of b)"
	expect_text "$(diag ibnetdiscover)" "^caguid=0x0*$(on b cat /sys/class/infiniband/sibb/node_guid | tr -d : | sed 's/^0*//')"
}

# Self-start comes in the same step as Initialize, so a port that is seen there stays there.
no_self_start_once_managed() {
	kill_job opensm
	delete_link b
	await_state a DOWN
	add_link b
	both await_state INIT
}

no_self_start_by_parameter() {
	local guid

	guid=$(guid_of b)
	each_machine unload_module
	each_machine load_module self_start=0
	both add_link
	both await_state INIT
	expect_number "the LID" "$(lid_of b)" -eq 0
	expect_text "$(guid_of b)" "^$guid$"
	start_opensm
	run_verbs 'Rc.GlobalRoute:Ud.Sizes*'
}

begin_script
prepare "without opensm the pair is Active within 3 s, with LIDs 1 and 2" self_start
check "ibv_devices, ibstat, ibv_devinfo and rdma link describe the port" describe_port
check "Prometheus' node exporter reads it" node_exporter_reads_the_port
check "smpquery describes the peer" smpquery_peer
check "rdma resource lists a program's objects" list_resources
check "perfquery -x, sysfs and rdma statistic count the bytes that moved" count_traffic
check "opensm reaches SUBNET UP, and answers queries" opensm_takes_over
check "ibping is answered" ibping_peer
check "a port that opensm has touched does not self-start again" no_self_start_once_managed
check "self_start=0 waits for opensm, and the GUID outlives a reload" no_self_start_by_parameter
end_script
