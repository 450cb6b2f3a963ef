# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The backends kvm and emulation: each guest is a QEMU process. guest.sh lists what a driver provides.

# On x86, /dev/kvm can exist, and even open, on a CPU that cannot run a guest.
kvm_works() {
	[[ -r /dev/kvm && -w /dev/kvm ]] && { [[ $HOST_ARCH != amd64 ]] || grep -qwE 'vmx|svm' /proc/cpuinfo; }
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

# prepare_machine NAME: writes NAME.initramfs, and in NAME.machine what a guest boots with it.
prepare_machine() {
	local tree=$SOFTIB_LAB/initramfs.d

	need_packages cpio "qemu-system-$([[ $KERNEL_MACHINE == arm64 ]] && echo arm || echo x86)"
	[[ ! $CROSS_ROOT ]] || need_root unpacked
	mkdir -p "$tree/modules"
	cp "$ROOT"/usr/bin/busybox "$tree"
	cp "$LAB_DIR/initramfs-init" "$tree/init"
	echo "$READ_ONLY" >"$tree/checkout-path"
	echo "$SHARE" >"$tree/share-path"
	copy_boot_modules "$tree/modules"
	(cd "$tree" && find . | cpio --quiet -o -H newc >"../$1.initramfs")
	rm -r "$tree"
	declare -p ROOT KERNEL_TREE RELEASE KERNEL_MACHINE >"$SOFTIB_LAB/$1.machine"
}

# All guests are alike, unless KERNEL_OF_B names another kernel for guest b.
qemu_prepare() {
	prepare_machine all
	ln -s layer "$SOFTIB_LAB/all.layer"
	[[ ! $KERNEL_OF_B ]] || (
		prepare_kernel "$KERNEL_OF_B"
		copy_layer "$SOFTIB_LAB/b.layer"
		prepare_machine b
	)
}

# The add_* functions append to their caller's array, qemu. This one also sets its variable console.
add_machine() {
	local accelerator=tcg,thread=multi cpu change=

	if [[ $KERNEL_MACHINE == arm64 ]]; then
		qemu+=(qemu-system-aarch64 -machine 'virt,gic-version=max')
		# Neoverse N1 has no pointer authentication, which is very slow emulated.
		cpu=neoverse-n1 console=ttyAMA0
	else
		qemu+=(qemu-system-x86_64 -machine q35)
		# Nehalem has no carry-less multiply, which is slower emulated than a CRC table.
		cpu=Nehalem console=ttyS0
		[[ $CPUS == alike ]] || change=,pclmulqdq=$([[ $1 == a ]] && echo on || echo off)
	fi
	[[ $BACKEND/$KERNEL_MACHINE != "kvm/$HOST_ARCH" ]] || accelerator=kvm cpu=host
	qemu+=(-accel "$accelerator" -cpu "$cpu$change" -smp "$((GUESTS == 1 ? 2 : 1))")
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
	local name=$1 machine=all qemu=() console

	[[ ! -e $SOFTIB_LAB/$name.machine ]] || machine=$name
	# The file declares its variables, and so makes them local.
	# shellcheck source=/dev/null
	source "$SOFTIB_LAB/$machine.machine"
	add_machine "$name"
	qemu+=(-nodefaults -no-user-config -display none -no-reboot)
	add_share root-fs "$ROOT"
	add_share kernel "$KERNEL_TREE"
	add_share layer "$machine.layer"
	add_share scripts "$LAB_HOME/guest"
	add_share settings settings
	add_share checkout "$READ_ONLY"
	[[ ! $SHARE ]] || add_share share "$SHARE" off
	((GUESTS == 1)) || add_cable "$name"
	qemu+=(-m "$MEMORY" -device virtio-rng-pci)
	qemu+=(-chardev "file,id=console,path=$name.log,append=on" -serial chardev:console)
	qemu+=(-chardev "socket,id=control,path=$name.socket,server=on,wait=off")
	qemu+=(-device virtio-serial-pci -device 'virtserialport,chardev=control')
	qemu+=(-kernel "$KERNEL_TREE/boot/vmlinuz-$RELEASE" -initrd "$machine.initramfs")
	qemu+=(-append "console=$console no_timer_check net.ifnames=0 $(guest_arguments "$name")")
	start_process "$name" "${qemu[@]}"
}

qemu_control_address() {
	echo "UNIX-CONNECT:$SOFTIB_LAB/$1.socket"
}

# QEMU 7.2 now and then lets one emulated CPU run code that the other is patching ("Oops: int3").
qemu_may_boot_again() {
	((GUESTS == 1)) && ! grep -aq 'lab: init has started' "$SOFTIB_LAB/$1.log" && guest_is_gone "$1"
}
