# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Which tests of softib-verbs a script runs, and what they need of the kernel.

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "${BASH_SOURCE[0]%/*}/pair.sh"

# The tests that other cases or scripts run, and that a general run leaves out.
APART='Churn.*:Counts.*:Long.*:Managed.*:Pmem.*:Shards.*:Stuck.*:UnknownSubnet.*'
# These need two threads to run at once, and would pass with one at a time.
if in_lab || is_native; then
	APART+=':Order.*'
fi

# For a slow kernel: those that make, share, replace and free the most kinds of object.
SOME=(
	Rc.SeededMixture 'Ud.Sizes*' 'Errors.Bad*Key' 'Events.Overrun*' 'States.ErrorFlushes*' 'Frames.*'
	'Uc.Undeliverable*' 'Xrc.TargetServes*' 'Atomics.Repeated*' 'Multicast.SkipsOther*'
	'Migration.HappensWhen*' 'Windows.GiveEach*' 'Windows.SendInvalidates*' 'Regions.ReregistrationGives*'
	'Regions.AndRings*' 'Srq.Resizing*' 'Srq.Fault*' 'Cq.Resizing*' 'Cq.Moderation*' 'Extended.Another*'
	'Direct.*' 'Order.*' 'Leniency.Empty*' 'Leniency.EveryRead*' 'Leniency.Sends*'
	'Paging.*' 'Paging/*' 'Userfaults.*' 'PersistentFlush.*' 'DmaBuf.*' 'DeviceMemory.*' 'TagMatching.*'
)

run_some_verbs() {
	run_verbs "$(IFS=: && echo "${SOME[*]}")-$APART"
}

# allow_huge_pages SIDE MORE
allow_huge_pages() {
	local limit=/proc/sys/vm/nr_overcommit_hugepages

	on_shell "$1" "! [ -e $limit ] || echo \$((\$(cat $limit) + $2)) >$limit"
}

begin_verbs_script() {
	begin_script
	each_machine allow_huge_pages 4
	trap 'each_machine allow_huge_pages -4; clean_up' EXIT
}
