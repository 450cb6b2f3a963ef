# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # setup.sh uses the variables
# The mode `module`: softib in the running kernel.

RELEASE=$(uname -r)
HEADERS=/lib/modules/$RELEASE/build
CAP_SYS_MODULE=16
# Holds the key of the build that this script has loaded.
LOADED_KEY=/run/softib-setup.key
# Why no module can be loaded.
OBSTACLE=

may_load_modules() {
	local capabilities

	capabilities=$(as_root sed -n 's/^CapEff:\s*//p' /proc/self/status)
	((0x$capabilities >> CAP_SYS_MODULE & 1))
}

# Prints what rules a module out before anything is installed or built.
find_obstacle() {
	if ! can_be_root; then
		echo "this user is not root, and has no sudo without a password"
	elif ! may_load_modules; then
		echo "root lacks CAP_SYS_MODULE here, as in a container"
	elif [[ -d /sys/module/softib ]]; then
		grep -qsxF "$KEY" "$LOADED_KEY" || echo "another build of softib is loaded (softib down; rmmod softib)"
	elif ! grep -qsx 0 /proc/sys/kernel/modules_disabled; then
		echo "the kernel has modules disabled"
	elif grep -qsx Y /sys/module/module/parameters/sig_enforce ||
		as_root grep -qsE '\[(integrity|confidentiality)\]' /sys/kernel/security/lockdown; then
		echo "the kernel takes only signed modules, as under Secure Boot"
	elif [[ ! -d /lib/modules/$RELEASE ]]; then
		echo "/lib/modules/$RELEASE is missing, as in a container"
	fi
}

# Sets OBSTACLE if the fault lies with the kernel.
build_for_kernel() {
	if [[ ! -f $HEADERS/Makefile ]]; then
		OBSTACLE="there are no headers for Linux $RELEASE"
	elif ! OBSTACLE=$("$CHECKOUT/drivers/softib/check-kernel" "$HEADERS" 2>&1); then
		return 0
	elif ! build_step "building the module for Linux $RELEASE" make_softib module; then
		OBSTACLE="the module does not build for Linux $RELEASE"
	else
		build_step "building the provider and the tool" make_softib install DESTDIR="$WORK/files"
		store_archive "$WORK/files"
	fi
}

# The module is tried from the archive, so that a kernel that refuses it is left with no file.
insert_module() {
	local module=$WORK/softib.ko dependencies

	tar -xzOf "$ARCHIVE" --wildcards '*/softib.ko' >"$module" || return
	IFS=, read -ra dependencies < <(modinfo -F depends "$module")
	as_root modprobe -a ib_core "${dependencies[@]}" && as_root insmod "$module" &&
		as_root tee "$LOADED_KEY" <<<"$KEY" >/dev/null
}

# Builds and loads the module, or sets OBSTACLE.
load_module() {
	OBSTACLE=$(find_obstacle)
	[[ ! $OBSTACLE ]] || return 0
	install_packages make
	make_deps
	if ! as_root modprobe -a ib_uverbs rdma_ucm; then
		OBSTACLE="the RDMA core of Linux $RELEASE does not load"
	elif ! find_archive "$KEY-module"; then
		build_for_kernel
	fi
	[[ $OBSTACLE || -d /sys/module/softib ]] || insert_module || OBSTACLE="the kernel refused it"
}

# Later commands inherit their limit from the caller or, in GitHub Actions, from the job's worker.
lift_memlock_limit() {
	local pid=${SOFTIB_SETUP_CALLER:-$PPID} pids

	pids=("$pid")
	while [[ -r /proc/$pid/status ]]; do
		[[ $(<"/proc/$pid/comm") != Runner.Worker ]] || pids+=("$pid")
		pid=$(sed -n 's/^PPid:\s*//p' "/proc/$pid/status")
	done
	for pid in "${pids[@]}"; do
		as_root prlimit --pid "$pid" --memlock=unlimited || say "the locked-memory limit stays at $(ulimit -l) KiB"
	done
}

# Prints the fabric as JSON. tar leaves the system's directories as they are, and /lib a link.
bring_up_module() {
	as_root tar -xz -C / --keep-directory-symlink --no-overwrite-dir <"$ARCHIVE"
	as_root depmod "$RELEASE"
	as_root ldconfig
	lift_memlock_limit
	as_root /usr/local/bin/softib -j up "${UP_ARGUMENTS[@]}"
}
