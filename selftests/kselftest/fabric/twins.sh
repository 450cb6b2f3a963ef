#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A fabric that is built from a file is discovered as that file, and is saved and restored whole.
# SOFTIB_TOPOLOGIES may name a directory of further files that end in .topo.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

# Two switches and three HCAs, with every field that a real cluster's file has.
write_cluster() {
	cat <<-'EOF'
		vendid=0x2c9
		devid=0xc738
		sysimgguid=0x2c90200000103
		switchguid=0x2c90200000100(2c90200000101)
		Switch 36 "S-0002c90200000100" # "MF0;top:SX6036/U1" enhanced port 0 lid 700 lmc 0
		[1] "H-0002c90300000010"[1](2c90300000011) # "gpu1 mlx4_0" lid 12 4xFDR10
		[2] "H-0002c90300000020"[2](2c90300000022) # "gpu2 mlx5_0" lid 3 2xHDR
		[36] "S-0008f10400000200"[24] # "old switch" lid 9 12xDDR

		vendid=0x8f1
		devid=0x5a31
		sysimgguid=0x8f10400000200
		switchguid=0x8f10400000200(8f10400000200)
		Switch 24 "S-0008f10400000200" # "old switch" base port 0 lid 9 lmc 0
		[5] "H-0002c90300000030"[1](2c90300000031) # "gpu2 mlx5_1" lid 300 1xSDR
		[24] "S-0002c90200000100"[36] # "MF0;top:SX6036/U1" lid 700 12xDDR

		vendid=0x2c9
		devid=0x1003
		sysimgguid=0x2c90300000013
		caguid=0x2c90300000010
		Ca 2 "H-0002c90300000010" # "gpu1 mlx4_0"
		[1](2c90300000011) "S-0002c90200000100"[1] # lid 12 lmc 0 "MF0;top:SX6036/U1" lid 700 4xFDR10

		vendid=0x2c9
		devid=0x101b
		sysimgguid=0x2c90300000020
		caguid=0x2c90300000020
		Ca 2 "H-0002c90300000020" # "gpu2 mlx5_0"
		[2](2c90300000022) "S-0002c90200000100"[2] # lid 3 lmc 0 "MF0;top:SX6036/U1" lid 700 2xHDR

		vendid=0x2c9
		devid=0x5a44
		sysimgguid=0x2c90300000030
		caguid=0x2c90300000030
		Ca 1 "H-0002c90300000030" # "gpu2 mlx5_1"
		[1](2c90300000031) "S-0008f10400000200"[5] # lid 300 lmc 0 "old switch" lid 9 1xSDR
	EOF
}

# Prints each node's lines, after the node's name, with single spaces and sorted. softib's reader has
# no part in it.
records() {
	awk '{ $1 = $1 } /^[a-z]+=/ { head = head " " $0 }
		/^(Switch|Ca|Rt) / { node = $3; print node head, $0; head = "" } /^\[/ { print node, $0 }' "$@" | sort
}

discover() {
	ibnetdiscover 2>"$WORK/warnings"
	[[ ! -s $WORK/warnings ]] || fail "$(<"$WORK/warnings")"
}

# bring_up FILE OPTION...
bring_up() {
	remove_fabric
	softib fabric up "$@" >"$WORK/devices"
}

# expect_twin FILE
expect_twin() {
	discover >"$WORK/found"
	diff <(records "$1") <(records "$WORK/found")
}

a_cluster_is_discovered_as_its_file() {
	write_cluster >"$WORK/cluster"
	bring_up "$WORK/cluster"
	expect_twin "$WORK/cluster"
	sweep hca0 --qos
	! grep ERR "$WORK/opensm.log" || fail "opensm has logged errors"
	expect_twin "$WORK/cluster"
	expect_text "$(smpquery MEPI 700 1)" "^LinkSpeedActive:\.+0x01"
	expect_text "$(ibv_devinfo -d hca0)" "vendor_id:\s+0x25349" "vendor_part_id:\s+21321"
	expect_text "$(attribute hca0 rate)" "4X FDR10"
	cross hca0 hca2
}

# The other formats lack the IDs, the system image GUIDs and the number of an HCA's ports.
listing_gives_the_same_fabric() {
	bring_up "$WORK/cluster"
	sweep hca0
	"$@" >"$WORK/listing"
	bring_up "$WORK/listing"
	sweep hca0
	diff <(sort "$WORK/listing") <("$@" | sort)
}

generated_fabrics_match() {
	local shape

	for shape in "fat-tree 16 radix 4 speed FDR10" "torus 3x3 hcas 2 width 8x speed NDR"; do
		build_fabric "$shape" devices hca0
		expect_twin "$WORK/fabric.topo"
	done
	sweep hca0 --lmc 2
	discover >"$WORK/swept"
	expect_text "$(<"$WORK/swept")" "lmc 2"
	bring_up "$WORK/swept" devices hca3 managed
	expect_twin "$WORK/swept"
}

one_switch_starts_with_the_lids_of_the_file() {
	sed '/old switch" base/,/^$/d; /"gpu2 mlx5_1"$/,$d; /^\[36\]/d' "$WORK/cluster" >"$WORK/small"
	bring_up "$WORK/small" 2>/dev/null
	[[ $(lid hca0) == 12 && $(attribute hca0 state) == *ACTIVE ]] || fail "$(ibstat)"
	expect_text "$(ibtracert 12 3)" "lid 700-700" "To ca .* lid 3-3"
}

# cables FIELD: prints each node's size and cables, by the names in that field between quotes.
cables() {
	awk -F '"' -v name="$1" '
		/^(Switch|Ca|Hca)/ { node = $name; split($1, words, " "); print node, words[2] }
		/^\[/ { split($1, own, /[][]/); split($3, far, /[][]/); print node, own[2], $name, far[2] }' | sort
}

# A file may give the two ends of a cable different widths. One line differs for each such warning.
expect_outside_twin() {
	local contradictions

	contradictions=$(softib fabric check "$1" 2>&1 | grep -c 'taking the lower' || true)
	((contradictions)) || {
		expect_twin "$1"
		return
	}
	discover >"$WORK/found"
	diff <(records "$1" | sed 's/ [0-9]*x/ /') <(records "$WORK/found" | sed 's/ [0-9]*x/ /')
	expect_number "the widths that differ" \
		"$(comm -23 <(records "$1") <(records "$WORK/found") | wc -l)" -eq "$contradictions"
}

# An ibsim file states only names, sizes and cables. Its names become descriptions.
outside_file_matches() {
	bring_up "$1"
	if ! grep -q '^vendid' "$1"; then
		diff <(cables 2 <"$1") <(discover | cables 4)
		return
	fi
	expect_outside_twin "$1"
	bring_up "$1" managed
	expect_outside_twin "$1"
}

a_fresh_fabric_has_no_errors() {
	build_fabric "fat-tree 16 radix 4" managed
	expect_text "$(ibqueryerrors || true)" "36 nodes checked, 0 bad nodes found"
}

descriptions_survive_rdma_ndd() {
	bring_up "$WORK/cluster"
	rdma link add plain type softib netdev lo
	echo unset >/sys/class/infiniband/plain/node_desc
	start ndd a rdma-ndd --foreground
	wait_until "$PATIENCE" grep -q ' plain$' /sys/class/infiniband/plain/node_desc
	sleep 0.5
	kill_jobs
	rdma link delete plain
	expect_twin "$WORK/cluster"
}

nodes_have_several_names() {
	bring_up "$WORK/cluster"
	expect_text "$(softib switch show 'MF0;top:SX6036/U1')" '^sw0: '
	expect_text "$(softib port show 'MF0;top:SX6036/U1/36')" '^sw0/36: '
	expect_text "$(softib hca show 0x0002c90300000022)" '^hca1: '
	expect_text "$(softib qp show 0002:c903:0000:0030)" '^hca2/1 qp 1'
	expect_text "$(softib top node 'old switch' interval 0.1)" '^sw1/5 '
	softib cable pull 'old switch/24'
	port_is sw0/36 DOWN
	softib cable add 'gpu1 mlx4_0/2' to 'old switch'
	port_is hca0/2 'to sw1/1'
	expect_refusal 'GUID "old swich"; the nearest is "old switch" \(sw1\)$' softib fault set 'old swich' flap
	expect_refusal 'the nearest is "gpu1 mlx4_0" \(hca0\)$' softib capture gpu1 -w /dev/null
}

settings() {
	local object

	for object in switch hca router route qos strict cable; do
		softib "$object" show
	done
	softib -j port show | jq 'map(del(.counters))'
	softib fault show | sed 's/ \(now\|seen\) .*//'
}

saving_and_restoring_loses_nothing() {
	bring_up "$WORK/cluster" name twin devices hca2,hca0 rate 100mbit adaptive
	softib router add gate
	softib hca add "bob's" device off
	softib port set sw0/9 width 1x
	softib cable add gate to sw0/7 width 8x
	softib route add gate fec0:0:0:9::/64 via fec0:0:0:2::7
	softib hca set hca0 description "it's \"#1\" \$HOME"
	softib cable set sw0/36 width 4x speed SDR rate 8mbit
	softib port set hca1/2 speed EDR
	softib port set sw0/2 speed NDR
	softib cable pull sw1/5
	softib qos set hca0 sl 3 ceiling 9mbit
	softib qos set sw0/1 vl 2 floor 30%
	softib qos set sw0/1 ceiling 50mbit
	softib strict set hca2 on
	softib fault set sw0/1 ber 1e-12 to 2.5e-10 over 3600s
	softib fault set hca0/1 loss 2% opcode ack,write lane 1
	softib fault set sw1/24 stall for 1ms every 100s
	settings | sed 's/ fabric twin//' >"$WORK/before"
	softib fabric save "$WORK/saved"
	softib router delete gate
	softib hca delete "bob's"
	bring_up "$WORK/saved" name twin
	diff "$WORK/before" <(settings | sed 's/ fabric twin//')
	diff "$WORK/saved" <(softib fabric save)
	bring_up "$WORK/saved" rate 1gbit devices hca0,hca1,hca2
	[[ $(ibstat -l) == *hca1* ]] && port_is sw0/36 'rate 1gbit'
}

saving_spares_what_is_there() {
	echo kept >"$WORK/appended"
	softib fabric save /dev/stdout >>"$WORK/appended"
	expect_text "$(<"$WORK/appended")" '^kept$' '^#softib format 2$'
	chmod 600 "$WORK/appended"
	softib router delete gate
	softib cable pull hca0
	softib fault clear sw0
	softib fabric save "$WORK/appended"
	[[ $(stat -c %a "$WORK/appended") == 600 ]]
	bring_up "$WORK/appended" managed
	await_port hca1/2 ACTIVE
}

a_bad_directive_leaves_nothing() {
	remove_fabric
	echo '#softib [1] qos set sl 3 ceiling 9mbit' >>"$WORK/saved"
	expect_refusal "saved: line $(wc -l <"$WORK/saved"): only an HCA" softib fabric up "$WORK/saved"
	[[ ! $(softib switch show) ]] || fail "switches are left"
}

begin_fabric_script
prepare "ibnetdiscover prints a cluster's file, before and after opensm" a_cluster_is_discovered_as_its_file
check "iblinkinfo's output gives a fabric with that output" listing_gives_the_same_fabric iblinkinfo --line
check "so does that of ibnetdiscover -p" listing_gives_the_same_fabric ibnetdiscover -p
check "generated fabrics match their files, and keep LIDs with an LMC" generated_fabrics_match
check "one switch starts by itself with the LIDs of the file" one_switch_starts_with_the_lids_of_the_file
for file in "${SOFTIB_TOPOLOGIES:-/nonexistent}"/*.topo; do
	[[ ! -e $file ]] || check "the twin of ${file##*/} matches it" outside_file_matches "$file"
done
check "a fresh fabric has no error counts" a_fresh_fabric_has_no_errors
check "descriptions survive rdma-ndd" descriptions_survive_rdma_ndd
check "commands take a name, a description or a GUID" nodes_have_several_names
check "fabric save and fabric up lose no setting" saving_and_restoring_loses_nothing
check "fabric save keeps a file's mode, and opensm avoids a saved pulled cable" saving_spares_what_is_there
check "a directive that the module refuses leaves nothing" a_bad_directive_leaves_nothing
end_script
