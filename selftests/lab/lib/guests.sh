# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the libraries use the settings
# The lab as a checkout runs it: on either driver, with a root and a kernel from the cache, and with
# what was built here.

# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../../userspace/lab
{
	source "${BASH_SOURCE[0]%/*}/common.sh"
	source "$LAB_HOME/lib/guest.sh"
	source "$LAB_HOME/lib/native.sh"
	source "$LAB_HOME/lib/state.sh"
	source "$LAB_HOME/lib/check.sh"
	source "${BASH_SOURCE[0]%/*}/kernel.sh"
	source "${BASH_SOURCE[0]%/*}/layer.sh"
	source "${BASH_SOURCE[0]%/*}/qemu.sh"
}

KERNEL=
KERNEL_OF_B=
BACKEND=
READ_ONLY=$CHECKOUT
NATIVE_ETHERNET=$BUILD/lab/user/userspace/lab/ethernet

# parse_machine_option OPTION VALUE
parse_machine_option() {
	case $1 in
	--kernel) KERNEL=$2 ;;
	--kernel-of-b) KERNEL_OF_B=$2 ;;
	--backend)
		[[ $2 =~ ^(kvm|native|emulation)$ ]] || die "--backend must be kvm, native or emulation, not '$2'"
		BACKEND=$2
		;;
	*) return 1 ;;
	esac
}

# Sets whichever of KERNEL and BACKEND was not given, to suit the other.
match_kernel_and_backend() {
	[[ $KERNEL ]] || KERNEL=$([[ $BACKEND == native ]] && echo native || echo 6.12)
	[[ ! $KERNEL_OF_B || $KERNEL$KERNEL_OF_B != *native* ]] || die "--kernel-of-b needs two kernels that run in QEMU"
	if [[ $KERNEL == native* ]]; then
		[[ ${BACKEND:=native} == native ]] || die "the kernel $KERNEL needs the native backend, not $BACKEND"
	else
		[[ $BACKEND != native ]] || die "the native backend runs the kernels native and native-debug, not $KERNEL"
		[[ $BACKEND ]] || BACKEND=$(qemu_backend)
		[[ $BACKEND != kvm ]] || kvm_works || die "KVM does not work here: /dev/kvm or the CPU's support is missing"
	fi
}

need_lab_packages() {
	need_packages libnss-wrapper openssh-client socat
}
