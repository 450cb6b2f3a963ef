#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# NVMe over Fabrics, SRP, iSER and NFS: checked I/O, with the connection broken under it.
# Suites: native native-debug
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/storage.sh"

declare -A TITLE=([nvme]="NVMe over Fabrics" [srp]=SRP [iser]=iSER [nfs]="NFS over RDMA")

is_disconnected() {
	[[ ! $(connections a) || ! $(connections b) ]]
}

# The cable stays out until one side has given up.
pull_cable() {
	on b ip link set "${NETDEV[b]}" down
	wait_until "$((4 * PATIENCE))" is_disconnected || fail "neither side noticed"
	on b ip link set "${NETDEV[b]}" up
	both await_state ACTIVE "$((2 * PATIENCE))"
}

# A channel on an SRQ has no buffer cache, and srpt_cache_put() warns when it is given none.
srp_on_srq() {
	# shellcheck disable=SC2016 # for the shell on side a
	if on_shell a 'grep -q srpt_cache_put "$(modinfo -n ib_srpt)"'; then
		skip "this kernel's ib_srpt warns whenever it closes a channel on an SRQ"
	fi
	carries_data srp srp_drop srq
}

# The protocols of a default run. NVMe comes last, since its target may turn lockdep off with a
# false report.
usual_protocols() {
	if is_long; then
		echo srp iser nfs nvme
	elif [[ $(on a uname -r) == 6.1.* ]]; then
		echo srp
	else
		echo srp iser nfs nvme
	fi
}

begin_ipoib_script
PROTOCOLS=${PROTOCOLS:-$(usual_protocols)}
require_choices PROTOCOLS "${!TITLE[@]}"
prepare "IPoIB comes up" bring_up_storage
for protocol in $PROTOCOLS; do
	title=${TITLE[$protocol]}
	check "$title keeps its data when the target drops it" carries_data "$protocol" "${protocol}_drop"
	is_long || continue
	check "$title keeps its data when the cable is pulled" carries_data "$protocol" pull_cable
	case $protocol in
	nvme) check "$title with the target on an SRQ" carries_data nvme nvme_drop srq ;;
	srp) check "$title with the target on an SRQ" srp_on_srq ;;
	esac
done
check "nothing is left, and softib unloads" all_unloads
end_script
