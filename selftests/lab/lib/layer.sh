# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The layer: what `make install` lays down, which guests see on top of the root.

# Sets LAYER, of which each root has one, and holds it until the calling shell or subshell ends.
lock_layer() {
	LAYER=$BUILD/$ROOT_BUILD/layer
	mkdir -p "$LAYER/usr/lib"
	exec 8>"$LAYER.lock"
	flock 8
	# A real /lib here would hide the root's link to /usr/lib.
	ln -sfn usr/lib "$LAYER/lib"
}

# Gives modprobe one index of the kernel's modules and the layer's.
index_modules() {
	local installed=$LAYER/usr/lib/modules/$RELEASE

	[[ -d $installed && $(find "$installed" -name '*.ko') ]] || return 0
	cp "$MODULES"/modules.{order,builtin,builtin.modinfo} "$installed"
	ln -sfn "$MODULES/kernel" "$installed/kernel"
	in_root depmod -b "$LAYER" "$RELEASE"
	rm "$installed/kernel"
}

# build_layer MAKE_ARGUMENT...
build_layer() (
	lock_layer
	make_in_root DESTDIR="$LAYER" CMAKE_FLAGS=-DSOFTIB_GUEST_TESTS=ON "$@"
	index_modules
)

# Each lab gets a copy, so that a build never changes a running guest.
copy_layer() (
	lock_layer
	cp -a "$LAYER" "$1"
)

# export_kernel DIRECTORY: the kernel and its modules, with softib's and without the test's.
export_kernel() (
	local exported=$1/usr/lib/modules/$RELEASE

	lock_layer
	mkdir -p "$exported/updates" "$1/boot"
	cp "$KERNEL_TREE/source-version" "$1"
	cp "$KERNEL_TREE/boot/vmlinux-$RELEASE" "$1/boot"
	cp "$MODULES/build/.config" "$1/boot/config-$RELEASE"
	cp -r "$MODULES/kernel" "$LAYER/usr/lib/modules/$RELEASE"/modules.* "$exported"
	cp "$LAYER/usr/lib/modules/$RELEASE/updates/softib.ko" "$exported/updates"
)
