# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Roots made of Debian's packages, from the archive that the host's apt uses.

# debian_mirror Debian|Debian-Security
debian_mirror() {
	local mirror

	# shellcheck disable=SC2016 # apt expands the field
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" | sed -n 1p)
	[[ $mirror ]] || die "apt knows no archive labelled $1: check its sources and run apt-get update"
	echo "$mirror"
}

# bootstrap DIRECTORY SUITE MMDEBSTRAP_ARGUMENT...: an argument may be one more line of sources.list.
# Through tar every file becomes the caller's own, who then needs no privilege to use or remove it.
bootstrap() {
	local main security options

	main=$(debian_mirror Debian) && security=$(debian_mirror Debian-Security) || return
	# The host's proxy and clock settings hold for these downloads too.
	options=$(apt-config dump | grep -iE '^Acquire::(https?::Proxy|Check-)' || true)
	mmdebstrap --variant=apt --format=tar --verbose --aptopt="${options:-//}" \
		"$2" - "deb $main $2 main" "deb $security $2-security main" "${@:3}" |
		tar -x -C "$1" --no-same-owner --no-same-permissions --exclude='./dev/*'
}
