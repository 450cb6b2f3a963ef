# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # setup.sh uses the variables
# The mode `lab`: softib in a guest of softib-lab, which boots anew for each command.

LAB_PACKAGES=(dropbear-bin kmod libnss-wrapper mount openssh-client socat)
KERNEL_BUILD_PACKAGES=(bc bison flex gcc xz-utils)

# softib-run runs LAB_PROGRAM, and in the guest puts LAB_COMMAND before the user's command.
LAB_PROGRAM=
LAB_COMMAND=()

# install_lab_packages PACKAGE...: any KDIR with a Makefile keeps `make deps` from looking for headers.
install_lab_packages() {
	install_packages make "${LAB_PACKAGES[@]}" "$@"
	make_deps KVER=none KDIR="$CHECKOUT"
}

build_lab() {
	[[ $(uname -m) == x86_64 ]] || die "softib-lab needs an x86-64 machine"
	install_lab_packages "${KERNEL_BUILD_PACKAGES[@]}"
	SOFTIB_BUILD=$WORK/build "$CHECKOUT/ci/export-kernel" "$WORK/lab/lib/softib-lab/kernel" "$DEBIAN_MIRROR"
	build_step "building the provider, the tool and softib-lab" make_softib provider
	env -u DESTDIR cmake --install "$WORK/build/user" --component lab --prefix "$WORK/lab" >/dev/null
	store_archive "$WORK/lab"
}

install_lab() {
	if LAB_PROGRAM=$(command -v softib-lab); then
		say "using $LAB_PROGRAM, which is already installed"
		command -v opensm >/dev/null || install_packages
		return
	fi
	if find_archive "$KEY_WITHOUT_KERNEL-lab"; then
		install_lab_packages
	else
		build_lab
	fi
	rm -rf "$RUN_HOME/lab"
	mkdir "$RUN_HOME/lab"
	tar -xzf "$ARCHIVE" -C "$RUN_HOME/lab"
	LAB_PROGRAM=$RUN_HOME/lab/bin/softib-lab
}

# Prints the fabric as JSON. A new guest gets the same one each time.
bring_up_lab() {
	install_lab >&2
	install -m 755 "$CHECKOUT/ci/up-in-guest" "$RUN_HOME"
	LAB_COMMAND=("$RUN_HOME/up-in-guest" "$(pwd -P)" "${#UP_ARGUMENTS[@]}" "${UP_ARGUMENTS[@]}")
	# shellcheck disable=SC2086 # it holds several words
	"$LAB_PROGRAM" run --guests 1 ${SOFTIB_LAB_OPTIONS:-} -- "${LAB_COMMAND[@]}" cat /run/softib-up.json </dev/null
}
