# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The backends kvm and emulation: each guest is a QEMU process. guest.sh lists what a driver provides.

# /dev/kvm can exist, and even open, on a CPU that cannot run a guest.
kvm_works() {
	[[ -r /dev/kvm && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo
}

# Prints the backend for a kernel that needs QEMU.
qemu_backend() {
	case ${SOFTIB_ACCEL:-} in
	kvm) echo kvm ;;
	tcg) echo emulation ;;
	"") if kvm_works; then echo kvm; else echo emulation; fi ;;
	*) die "SOFTIB_ACCEL must be kvm or tcg" ;;
	esac
}

# Numbers the modules, so that they load in order.
copy_boot_modules() {
	local action file count=10

	in_root modprobe -d "$KERNEL_TREE/usr" -S "$RELEASE" --show-depends -a \
		virtio_pci 9pnet_virtio 9p overlay virtio_console virtio_net virtio_rng |
		awk '!seen[$2]++' | while read -r action file _; do
		[[ $action != insmod ]] || cp "$file" "$1/$((count++)).ko"
	done
}

qemu_prepare() {
	local tree=$SOFTIB_LAB/initramfs.d busybox=$ROOT/usr/bin/busybox

	need_packages qemu-system-x86
	mkdir -p "$tree/modules"
	cp "$busybox" "$tree"
	cp "$LAB_DIR/initramfs-init" "$tree/init"
	echo "$READ_ONLY" >"$tree/checkout-path"
	echo "$SHARE" >"$tree/share-path"
	copy_boot_modules "$tree/modules"
	(cd "$tree" && find . | "$busybox" cpio -o -H newc >../initramfs 2>/dev/null)
	rm -r "$tree"
}

# The add_* functions append to their caller's array, qemu.
add_processor() {
	local change=

	[[ $CPUS == alike ]] || change=,pclmulqdq=$([[ $1 == a ]] && echo on || echo off)
	if [[ $BACKEND == kvm ]]; then
		qemu+=(-accel kvm -cpu "host$change")
	else
		# Nehalem has no carry-less multiply, which is slower emulated than a CRC table.
		qemu+=(-accel 'tcg,thread=multi' -cpu "Nehalem$change")
	fi
	qemu+=(-smp "$((GUESTS == 1 ? 2 : 1))")
}

# add_share TAG DIRECTORY [off]: off lets the guest write.
add_share() {
	qemu+=(-virtfs "local,mount_tag=$1,path=${2//,/,,},security_model=none,readonly=${3:-on},multidevs=remap")
}

# add_socket ID GUEST on|off: an end of the cable from guest a to GUEST. The end that is on listens.
add_socket() {
	qemu+=(-netdev "stream,id=$1,server=$3,addr.type=unix,addr.path=$2.cable")
}

# Three or more guests meet at a hub inside guest a's QEMU.
add_hub() {
	local other

	qemu+=(-netdev 'hubport,id=cable,hubid=0')
	for other in $(guest_names | tail -n +2); do
		add_socket "to-$other" "$other" on
		qemu+=(-netdev "hubport,id=hub-$other,hubid=0,netdev=to-$other")
	done
}

# Guest a listens, so b can come and go. Meanwhile a keeps its carrier, as behind a switch.
add_cable() {
	if [[ $1 != a ]]; then
		wait_until 30 test -S "$SOFTIB_LAB/$1.cable" || boot_failed a
		add_socket cable "$1" off
	elif ((GUESTS == 2)); then
		add_socket cable b on
	else
		add_hub
	fi
	qemu+=(-device "virtio-net-pci,netdev=cable,mac=$(guest_mac "$1"),romfile=")
}

qemu_launch() {
	local name=$1 qemu=(qemu-system-x86_64 -nodefaults -no-user-config -display none -no-reboot -machine q35)

	add_processor "$name"
	add_share root-fs "$ROOT"
	add_share kernel "$KERNEL_TREE"
	add_share layer layer
	add_share scripts "$LAB_HOME/guest"
	add_share settings settings
	add_share checkout "$READ_ONLY"
	[[ ! $SHARE ]] || add_share share "$SHARE" off
	((GUESTS == 1)) || add_cable "$name"
	qemu+=(-m "$MEMORY" -device virtio-rng-pci)
	qemu+=(-chardev "file,id=console,path=$name.log,append=on" -serial chardev:console)
	qemu+=(-chardev "socket,id=control,path=$name.socket,server=on,wait=off")
	qemu+=(-device virtio-serial-pci -device 'virtserialport,chardev=control')
	qemu+=(-kernel "$KERNEL_TREE/boot/vmlinuz-$RELEASE" -initrd initramfs)
	qemu+=(-append "console=ttyS0 no_timer_check net.ifnames=0 $(guest_arguments "$name")")
	start_process "$name" "${qemu[@]}"
}

qemu_control_address() {
	echo "UNIX-CONNECT:$SOFTIB_LAB/$1.socket"
}

# QEMU 7.2 now and then lets one emulated CPU run code that the other is patching ("Oops: int3").
qemu_may_boot_again() {
	((GUESTS == 1)) && ! grep -aq 'lab: init has started' "$SOFTIB_LAB/$1.log" && guest_is_gone "$1"
}
