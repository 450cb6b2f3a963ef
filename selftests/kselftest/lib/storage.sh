# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2317 # the script that sources this uses it
# Linux's own targets, on side a, and initiators, on side b. Each protocol has five steps:
#
#   serve     offers the file $BACKING
#   attach    connects, and sets DISK to what side b then sees
#   drop      ends the session from the target's side, and listens again
#   detach    undoes attach
#   withdraw  undoes serve

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "${BASH_SOURCE[0]%/*}/ipoib.sh"

STORE=/run/softib-store
BACKING=$STORE/disk
BACKING_SIZE=$(((SOFTIB_LONG ? $(scaled 16384 512) : $(scaled 4096 256)) << 10))
TARGET=${IPV4[a]}
CONFIGFS=/sys/kernel/config
IMAGE=/run/softib-image
# On the debug kernel, more threads would starve the commands that break the connection.
THREADS=$(scaled 4 1)
ROUNDS=$((SOFTIB_LONG ? $(scaled 20 6) : $(scaled 8 4)))

# steps SIDE SCRIPT: like on_shell, with a deadline and a trace for the log of a failure.
# Under `set +e` the script, too, goes on after an error.
steps() {
	on "$1" timeout "$RUN_SECONDS" sh "-${-//[^e]/}xc" "$2"
}

# await_disk PATTERN: the pattern names the disk's directory in sysfs.
await_disk() {
	DISK=$(steps b "set +x; until set -- $1 && true 2>/dev/null </dev/\${1##*/}; do sleep 0.05; done
		echo /dev/\${1##*/}")
}

# unload SIDE MODULE: its last connection may take a moment to go.
unload() {
	steps "$1" "until [ ! -d /sys/module/$2 ] || rmmod $2; do sleep 0.1; done"
}

mount_store() {
	steps a "modprobe configfs
		mountpoint -q $CONFIGFS || mount -t configfs configfs $CONFIGFS
		mkdir -p $STORE
		mount -t tmpfs tmpfs $STORE"
}

bring_up_storage() {
	bring_up_ipoib
	mount_store
}

all_unloads() {
	each_machine expect_no_rc_qp
	steps a "umount $STORE"
	both unload_ipoib
	both unload_module
}

# connections SIDE: the numbers of its connected QPs.
connections() {
	on "$1" rdma resource show qp link "sib$1/1" type RC state RTS | sed -E 's/.* lqpn ([0-9]+) .*/\1/'
}

expect_image() {
	[[ $(on a cksum "$BACKING") == "$(on_shell b "cksum <$IMAGE; rm $IMAGE") $BACKING" ]] ||
		fail "the target's file is not what was written"
}

# survives COMMAND: runs COMMAND, which breaks the connection, during I/O, and checks the data.
survives() {
	local before after

	before=$(connections b)
	start io b nice softib-disk-check "$DISK" "$THREADS" "$ROUNDS" "$IMAGE"
	await_line io "I/O flows"
	"$1"
	signal io TERM || true
	await_end io 0
	after=$(connections b)
	if [[ ! $before || ! $after ]] || grep -qxF "$before" <<<"$after"; then
		fail "the initiator did not change its QPs: from '$before' to '$after'"
	fi
	expect_image
}

take_down() {
	! is_running io || kill_job io
	"$1_detach"
	"$1_withdraw"
}

# carries_data PROTOCOL BREAK [srq]
carries_data() {
	# shellcheck disable=SC2064 # the protocol is known now
	trap "set +e; take_down $1 &>/dev/null" EXIT
	on a truncate -s "$BACKING_SIZE" "$BACKING"
	"$1_serve" "${@:3}"
	"$1_attach"
	[[ ! ${3:-} ]] || expect_text "$(on a rdma resource show srq)" "lqpn [0-9]"
	survives "$2"
	take_down "$1"
	trap - EXIT
	on a rm "$BACKING"
}

# NVMe over Fabrics

NQN=nqn.2014-08.org.example:softib
NVME_SUBSYSTEM=$CONFIGFS/nvmet/subsystems/$NQN
NVME_PORT=$CONFIGFS/nvmet/ports/1

# nvme_serve [srq]
nvme_serve() {
	steps a "modprobe nvmet_rdma ${1:+use_srq=1}
		mkdir $NVME_SUBSYSTEM $NVME_SUBSYSTEM/namespaces/1 $NVME_PORT
		cd $NVME_SUBSYSTEM
		echo 1 >attr_allow_any_host
		echo $BACKING >namespaces/1/device_path
		echo 1 >namespaces/1/buffered_io
		echo 1 >namespaces/1/enable
		cd $NVME_PORT
		echo rdma >addr_trtype
		echo ipv4 >addr_adrfam
		echo $TARGET >addr_traddr
		echo 4420 >addr_trsvcid
		ln -s $NVME_SUBSYSTEM subsystems/"
}

nvme_attach() {
	local target="--transport rdma --traddr $TARGET --trsvcid 4420"

	steps b "modprobe nvme_rdma
		nvme discover $target | grep $NQN
		nvme connect $target --nqn $NQN --reconnect-delay 1 --keep-alive-tmo $(scaled 15 60)"
	await_disk '/sys/block/nvme?n1'
}

nvme_drop() {
	steps a "rm $NVME_PORT/subsystems/$NQN; ln -s $NVME_SUBSYSTEM $NVME_PORT/subsystems/"
}

nvme_detach() {
	steps b "nvme disconnect --nqn $NQN; rmmod nvme_rdma"
}

nvme_withdraw() {
	steps a "rm $NVME_PORT/subsystems/$NQN
		rmdir $NVME_PORT $NVME_SUBSYSTEM/namespaces/1 $NVME_SUBSYSTEM
		rmmod nvmet_rdma"
}

# The SCSI target, which SRP and iSER share

LIO=$CONFIGFS/target
BACKSTORE=$LIO/core/fileio_0/softib

# lio_serve MODULE PORTAL_GROUP
lio_serve() {
	steps a "modprobe -a target_core_file $1
		mkdir -p $BACKSTORE $2/lun/lun_0
		echo fd_dev_name=$BACKING,fd_dev_size=$BACKING_SIZE >$BACKSTORE/control
		echo 1 >$BACKSTORE/enable
		ln -s $BACKSTORE $2/lun/lun_0/disk"
}

# lio_admit PORTAL_GROUP INITIATOR
lio_admit() {
	steps a "mkdir -p $1/acls/$2/lun_0
		ln -s $1/lun/lun_0 $1/acls/$2/lun_0/disk
		echo 1 >$1/enable"
}

# lio_drop PORTAL_GROUP
lio_drop() {
	steps a "echo 0 >$1/enable; echo 1 >$1/enable"
}

# lio_withdraw MODULE PORTAL_GROUP
lio_withdraw() {
	steps a "echo 0 >$2/enable
		rm $2/acls/*/lun_0/disk
		rmdir $2/acls/*/lun_0 $2/acls/*
		rm $2/lun/lun_0/disk
		rmdir $2/lun/lun_0 $2 ${2%/*} ${2%/*/*} $BACKSTORE ${BACKSTORE%/*}
		rmmod $1"
}

# SRP

# SRP names the target and the initiator by their port GUIDs.
srp_name() {
	port "$1" gids/0 | cut -d : -f 5-
}

# srp_serve [srq]
srp_serve() {
	SRP_GROUP=$LIO/srpt/$(srp_name a)/tpgt_1
	lio_serve ib_srpt "$SRP_GROUP"
	[[ ! ${1:-} ]] || steps a "echo 1 >$SRP_GROUP/attrib/use_srq"
	lio_admit "$SRP_GROUP" "$(srp_name b)"
}

# ibsrpdm asks the SA for ports with device management, which opensm learns of from a trap.
srp_attach() {
	steps b "modprobe sd_mod
		modprobe ib_srp reconnect_delay=1 fast_io_fail_tmo=off
		until target=\$(ibsrpdm -c) && [ \"\$target\" ]; do sleep 0.2; done
		echo \$target,max_sect=4096 >/sys/class/infiniband_srp/srp-sibb-1/add_target"
	await_disk '/sys/class/scsi_disk/*/device/block/*'
}

srp_drop() {
	lio_drop "$SRP_GROUP"
}

srp_detach() {
	steps b "for port in /sys/class/srp_remote_ports/*; do echo 1 >\$port/delete; done"
	unload b ib_srp
}

srp_withdraw() {
	lio_withdraw ib_srpt "$SRP_GROUP"
}

# iSER

IQN=iqn.2003-01.org.example:softib
ISER_GROUP=$LIO/iscsi/$IQN/tpgt_1
ISER_PORTAL=$ISER_GROUP/np/$TARGET:3260
ISER_NODE="iscsiadm --mode node --targetname $IQN --portal $TARGET:3260"

iser_serve() {
	lio_serve ib_isert "$ISER_GROUP"
	steps a "echo 0 >$ISER_GROUP/attrib/authentication
		echo 1 >$ISER_GROUP/param/DefaultTime2Wait
		mkdir $ISER_PORTAL
		echo 1 >$ISER_PORTAL/iser"
	lio_admit "$ISER_GROUP" "$IQN-initiator"
}

# iscsiadm 2.1.8 misses an answer that arrives before its own request to the kernel has returned: it
# waits 30 s, and then crashes. So its requests are held back while it discovers. iscsid has no such race.
iser_discover() {
	impair b delay 100ms
	steps b "iscsiadm --mode discovery --type sendtargets --portal $TARGET --interface iser | grep $IQN"
	repair b
}

iser_attach() {
	steps b "modprobe -a sd_mod ib_iser
		echo InitiatorName=$IQN-initiator >/etc/iscsi/initiatorname.iscsi
		mkdir -p /run/lock
		echo node.conn[0].timeo.noop_out_timeout = $PATIENCE >/etc/iscsi/iscsid.conf"
	start iscsid b iscsid --foreground
	steps b "until grep -q ISCSIADM /proc/net/unix; do sleep 0.05; done"
	iser_discover
	steps b "$ISER_NODE --login"
	await_disk '/sys/class/scsi_disk/*/device/block/*'
}

iser_drop() {
	lio_drop "$ISER_GROUP"
}

iser_detach() {
	steps b "$ISER_NODE --logout; $ISER_NODE --op delete"
	kill_job iscsid
	steps b "rmmod ib_iser"
}

iser_withdraw() {
	steps a "rmdir $ISER_PORTAL"
	lio_withdraw ib_isert "$ISER_GROUP"
}

# NFS

NFSD=/proc/fs/nfsd
NFS_MOUNT=/run/softib-nfs
# Version 4 alone needs no rpcbind. No client has anything to reclaim in a grace period.
# A kernel that tracks clients only through nfsdcld refuses to end one, so it is also kept short.
NFSD_START="echo 10 >$NFSD/nfsv4gracetime
	echo -3 +4 >$NFSD/versions
	echo rdma 20049 >$NFSD/portlist
	echo 4 >$NFSD/threads
	echo Y >$NFSD/v4_end_grace || true"

nfs_serve() {
	steps a "modprobe -a nfsd rpcrdma
		mount -t nfsd nfsd $NFSD
		exportfs -i -o rw,fsid=0,insecure,no_root_squash,no_subtree_check ${IPV4[b]}:$STORE
		$NFSD_START"
	start mountd a rpc.mountd --foreground --no-nfs-version 3 --no-tcp --no-udp
}

nfs_attach() {
	steps b "modprobe -a nfsv4 rpcrdma
		mkdir -p $NFS_MOUNT
		mount -t nfs -o vers=4.1,proto=rdma,port=20049 $TARGET:/ $NFS_MOUNT"
	DISK=$NFS_MOUNT/${BACKING##*/}
}

nfs_drop() {
	steps a "echo 0 >$NFSD/threads; $NFSD_START"
}

nfs_detach() {
	steps b "umount $NFS_MOUNT"
	unload b rpcrdma
}

nfs_withdraw() {
	kill_job mountd
	steps a "echo 0 >$NFSD/threads
		exportfs -u ${IPV4[b]}:$STORE
		umount $NFSD"
	unload a rpcrdma
}
