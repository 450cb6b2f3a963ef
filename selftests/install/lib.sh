# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The library of the installation tests: builds in a plain Debian root, and boots guests from it.

# shellcheck source-path=SCRIPTDIR/..
{
	source "${0%/*}/../lab/lib/common.sh"
	source "$CHECKOUT/selftests/lab/lib/root.sh"
	source "$CHECKOUT/selftests/kselftest/lib/ktap.sh"
}

DEBIAN=${DEBIAN:-bookworm}
BUILD=$BUILD/install/$DEBIAN
SHARED=$WORK/shared
export SOFTIB_LAB=$WORK/lab
# shellcheck disable=SC2034 # the scripts use it
PACKAGES=(softib softib-dkms libsoftibdv1 libsoftibdv-dev)

build_users_root() {
	need_packages mmdebstrap uidmap
	need_package_lists
	slow_step "building a user's $DEBIAN root, once (about 3 minutes)" "$2" \
		"$CHECKOUT/selftests/install/make-root" "$1" "$DEBIAN"
}

prepare_users_root() {
	ROOT=$CACHE/install-root-$DEBIAN-$(recipe_hash <"$CHECKOUT/selftests/install/make-root")
	cached "$ROOT" build_users_root
}

begin_script() {
	trap 'power_off; rm -rf "$WORK" "$SHARED"' EXIT
	mkdir -p "$SHARED"
	prepare_users_root || exit
	echo "KTAP version 1"
}

# natively DIRECTORY COMMAND...: an emulated guest would take an hour to compile C++. ccache may have
# no link for the name c++, which CMake would use.
natively() {
	# shellcheck disable=SC2016 # for the shell in the root
	CHECKOUT=$1 in_root env PATH=/usr/lib/ccache:/usr/sbin:/usr/bin "${CCACHE_SETTINGS[@]}" \
		CXX=g++ CCACHE_BASEDIR="$1" SOFTIB_JOBS="$JOBS" \
		sh -c 'mkdir -p /var/lib && ln -s "$0/var/lib/dpkg" /var/lib && exec "$@"' "$ROOT" "${@:2}"
}

# build_packages SOURCE DIRECTORY: runs `make deb`, and puts the packages in DIRECTORY.
build_packages() {
	natively "$1" make -C /source deb BUILD=/build
	install -D -m 644 -t "$2" "$BUILD"/deb/*.deb
}

# build_dkms_module DIRECTORY: has DKMS build the module of the last build_packages for the root's
# kernel, and puts it in DIRECTORY.
build_dkms_module() {
	# shellcheck disable=SC2016 # for the shell in the root
	natively "$CHECKOUT" sh -ec 'dpkg -x /build/deb/softib-dkms_*.deb /tmp/package
		mkdir /var/lib/dkms
		dkms build --sourcetree /tmp/package/usr/src -j "$SOFTIB_JOBS" -k "$(ls /lib/modules)" \
			"softib/$(dpkg -f /build/deb/softib-dkms_*.deb Version)"
		cp /var/lib/dkms/softib/*/*/*/module/softib.ko /build'
	cp "$BUILD/softib.ko" "$1"
}

# install_with_built_module DIRECTORY: installs the packages in DIRECTORY. An emulated guest compiles
# too slowly, so there DKMS's make is a copy of what build_dkms_module put beside them.
install_with_built_module() {
	guest 'cat >/etc/dkms/softib.conf' <<-EOF
		MAKE[0]="cp $1/softib.ko ."
		CLEAN=true
	EOF
	guest "dpkg -i $1/*.deb"
}

# boot [LAB_OPTION...]
boot() {
	lab up --root "$ROOT" --guests 1 --share "$SHARED" --time-limit 3600 "$@"
}

# boot_native [LAB_OPTION...]: boots a guest that compiles at nearly the host's speed. Its kernel
# becomes the only one, and its build directory names its architecture, as that of Debian's headers does.
boot_native() {
	boot --kernel native --memory 4096 "$@"
	# shellcheck disable=SC2016 # for the guest's shell
	guest 'find /lib/modules /boot -mindepth 1 -maxdepth 1 ! -name "*$(uname -r)" -exec rm -r {} +
		sed -i "1i ARCH := um" /lib/modules/*/build/Makefile'
}

# A guest writes to its memory, so its disk is carried over as the next one's layer.
reboot_into_systemd() {
	mkdir "$WORK/disk"
	guest 'cd /.written; find etc usr var ! -type c -print0 | tar -c --null --no-recursion -T -' |
		tar -x --no-same-owner -C "$WORK/disk"
	lab check
	power_off
	boot --layer "$WORK/disk" --init systemd
	guest 'timeout 300 systemctl is-system-running --wait' || guest 'systemctl --failed'
}

power_off() {
	[[ ! -d $SOFTIB_LAB ]] || lab down
}

# guest SCRIPT: runs it in the shared directory, far from the checkout.
guest() {
	lab exec a env -C "$SHARED" bash -euo pipefail -c "$1"
}

# write_between DEVICE DEVICE
write_between() {
	guest "timeout 120 ib_write_bw -F -n 100 -d $1 >/dev/null &
		timeout 60 sh -c 'until ss -Hltn sport = 18515 | grep -q .; do sleep 0.2; done'
		timeout 120 ib_write_bw -F -n 100 -d $2 127.0.0.1; wait \$!" >"$WORK/out" 2>"$WORK/err"
}

# main_job_runs DEVICE DEVICE
main_job_runs() {
	guest "for port in /sys/class/infiniband/{$1,$2}/ports/1/state; do
		timeout 30 sh -c \"until grep -q ACTIVE \$port; do sleep 0.2; done\"
	done"
	retry_perftest "$WORK"/{out,err} write_between "$@" || fail "$(cat "$WORK"/{out,err})"
	expect_text "$(<"$WORK/out")" 'Link type +: IB' '^ 65536 +100 +[0-9.]+ +[0-9.]*[1-9]'
}

# The netdevs left and right come from networkd, so they are not there when the boot starts.
configure_veth_pair() {
	guest 'cat >/etc/systemd/network/pair.netdev' <<-EOF
		[NetDev]
		Name=left
		Kind=veth
		[Peer]
		Name=right
	EOF
	guest 'cat >/etc/systemd/network/pair.network' <<-EOF
		[Match]
		Name=left right
		[Network]
		LinkLocalAddressing=no
	EOF
	guest 'systemctl enable systemd-networkd'
}

# rping_runs: between the two devices that `softib up` makes.
rping_runs() {
	# shellcheck disable=SC2016 # for the guest's shell
	expect_text "$(guest 'export SOFTIB_ADDRESSES=$(softib -j up | jq -r "[.devices[].address] | join(\" \")")
		softib-run() { "$@"; }
		'"$(example_command)")" '^ping data: rdma-ping-9:'
}

# Prints the test command of the example for GitLab, which is `rping -V`.
example_command() {
	need_packages yq
	yq -r '.[].script[]' "$CHECKOUT/ci/examples/gitlab.yml"
}

# Read by name, a page stays in man's cache, where it would look like a leftover.
manual() {
	guest "man --local-file \"\$(man --where $1)\""
}

installation_works() {
	guest 'modprobe softib
		rdma link add ib0 type softib netdev lo
		rdma link add ib1 type softib netdev lo'
	main_job_runs ib0 ib1
	expect_text "$(guest 'softib hca show')" '^ib1: '
	expect_text "$(manual softib)" 'manage software InfiniBand fabrics'
	expect_text "$(manual softibdv_query_device)" 'softibdv_query_device'
	guest 'echo "#include <infiniband/softibdv.h>
		int main(void) { return !softibdv_query_device; }" | cc -x c -o /tmp/direct - -lsoftibdv
		/tmp/direct; rm /tmp/direct'
	# shellcheck disable=SC2016 # for the guest's shell
	expect_text "$(guest 'set +eu; source /usr/share/bash-completion/bash_completion
		_completion_loader softib
		COMP_LINE="softib hca show i" COMP_POINT=17 COMP_WORDS=(softib hca show i) COMP_CWORD=3
		_softib softib; echo "${COMPREPLY[*]}"')" '^ib0 ib1$'
	guest 'rmmod softib'
}

# expect_none_new LIST: LIST has lines of "TYPE PATH". No path tells of softib, and each file is in
# the root as well, but for the system's own records.
expect_none_new() {
	local records='^(dev|run|tmp|var/(cache|log|lib/(apt|dpkg|systemd)))/|^var/lib/dkms/mok\.'
	local type path left=

	records+='|^etc/hosts$|^usr/lib/modules/[^/]*/modules\.'
	expect_text "$1" '/modules.dep$'
	while read -r type path; do
		if [[ $path == *softib* ]] ||
			[[ $type != d && ! $path =~ $records && ! -e $ROOT/$path && ! -L $ROOT/$path ]]; then
			left+=" /$path"
		fi
	done <<<"$1"
	[[ ! $left ]] || fail "left behind:$left"
}

# A character device there marks a deleted file.
no_file_is_left() {
	expect_none_new "$(guest 'find /.written -mindepth 1 ! -type c -printf "%y %P\n"')"
	guest '! modprobe softib'
}
