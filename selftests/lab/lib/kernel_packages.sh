# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # kernel.sh uses the variables
# Downloads Debian's kernel packages without installing them, and makes a kernel tree of a flavour
# that no root has.

# use_own_apt DIRECTORY ARCH 'MIRROR SUITE'...: makes own_apt work in DIRECTORY, so that the host's
# apt stays as it is. It checks the archive's signature.
use_own_apt() {
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg

	OWN_APT=(env -C "$1" apt-get -o Dir::State="$1" -o Dir::Cache="$1" -o Dir::Etc::SourceList="$1/list"
		-o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root -o APT::Architectures::="$2")
	mkdir -p "$1/lists/partial" &&
		printf "deb [signed-by=$keyring] %s main\n" "${@:3}" >"$1/list" &&
		own_apt update --error-on=any
}

own_apt() {
	"${OWN_APT[@]}" "$@"
}

# package_after PREFIX FILE: prints the rest of the name of the dependency that starts with PREFIX.
package_after() {
	dpkg-deb --field "$2" Depends | grep -oP "\b$1\K[^ ,]+" | head -n 1
}

# download_kernel DIRECTORY: its image and headers, and the host's programs for building modules.
download_kernel() {
	local apt=$1/apt release common

	use_own_apt "$apt" "$KERNEL_MACHINE" "$(debian_mirror Debian) $DEBIAN" \
		"$(debian_mirror Debian-Security) $DEBIAN-security" &&
		own_apt download "linux-headers-$flavour:$KERNEL_MACHINE" &&
		release=$(package_after linux-headers- "$apt"/*.deb) &&
		rm "$apt"/*.deb &&
		own_apt download "linux-headers-$release:$KERNEL_MACHINE" &&
		common=$(package_after linux-headers- "$apt"/*.deb) &&
		own_apt download "linux-image-$release:$KERNEL_MACHINE" "linux-headers-$common" \
			"linux-kbuild-$(package_after linux-kbuild- "$apt"/*.deb):$HOST_ARCH"
}

# locate_headers DIRECTORY PLACE: Debian's headers name each other by an absolute path. This makes
# those in DIRECTORY work when it is at PLACE.
locate_headers() {
	sed -i "s|^include .*/usr/src/|include $2/usr/src/|" "$1/usr/src/linux-headers-$release/Makefile"
}

# Guests mount their root by 9p, which the cloud kernel lacks.
add_9p() {
	local modules=$1/usr/lib/modules/$release source=$1/source

	! grep -q ^CONFIG_9P_FS= "$modules/build/.config" || return 0
	mkdir "$source" && echo 'obj-m += net/9p/ fs/9p/' >"$source/Kbuild" &&
		tar -xf "$ROOT/usr/src/linux-source-6.12.tar.xz" -C "$source" --strip-components=1 \
			--wildcards '*/net/9p' '*/fs/9p' &&
		locate_headers "$1" "$1" &&
		in_root make -C "$modules/build" -j"$JOBS" M="$source" CONFIG_{NET_9P,NET_9P_VIRTIO,9P_FS}=m modules &&
		cp "$source"/{net,fs}/9p/*.ko "$modules/kernel/fs" && rm -r "$source"
}

# Without the headers' vmlinux, Kbuild makes no BTF for modules, and needs no pahole.
unpack_kernel() {
	local package release

	download_kernel "$1" && mkdir -p "$1/usr/lib" && ln -s usr/lib "$1/lib" || return
	for package in "$1"/apt/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x -C "$1" --no-same-owner --keep-directory-symlink \
			--exclude='*/kernel/sound' --exclude='*/kernel/drivers/'{gpu,iio,media,net/ethernet,net/wireless} ||
			return
	done
	rm -r "${1:?}"/{apt,lib,usr/share}
	release=$(ls "$1/usr/lib/modules")
	rm -f "$1/usr/src/linux-headers-$release/vmlinux"
	ln -sfn "../../../src/linux-headers-$release" "$1/usr/lib/modules/$release/build" &&
		add_9p "$1" &&
		locate_headers "$1" "$KERNEL_TREE" &&
		find "$1/usr/lib/modules" -name '*.ko.xz' -exec unxz {} + &&
		in_root depmod -b "$1/usr" "$release"
}

fetch_kernel() {
	need_packages debian-archive-keyring xz-utils
	need_package_lists
	slow_step "fetching Debian's kernel $flavour, once" "$2" unpack_kernel "$1"
}

# select_packaged_kernel FLAVOUR: the kernel of the package linux-image-FLAVOUR.
select_packaged_kernel() {
	local flavour=$1

	KERNEL_TREE=$CACHE/linux-$flavour-$(recipe_hash <"${BASH_SOURCE[0]}")
	cached "$KERNEL_TREE" fetch_kernel
	RELEASE=$(ls "$KERNEL_TREE/usr/lib/modules")
}
