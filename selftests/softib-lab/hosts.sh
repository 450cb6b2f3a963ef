# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# The machines on which softib-lab is tested: Debian 12 with what the package asks for, and with what
# the recipes of Documentation/guide/lab.md install.

# shellcheck source-path=SCRIPTDIR
{
	source "${BASH_SOURCE[0]%/*}/../lab/lib/common.sh"
	source "${BASH_SOURCE[0]%/*}/../lab/lib/root.sh"
}

INSTALLED=$BUILD/softib-lab
QUICK_RECIPES=("rping" "perftest" "pytest and pyverbs" "MPICH")

# recipe HEADING: prints the first block of commands under that heading.
recipe() {
	awk -v heading="### $1" '
		$0 == heading { found = 1 }
		inside && /^```/ { exit }
		inside { print }
		found && /^```sh/ { inside = 1 }
		END { exit !inside }' "$CHECKOUT/Documentation/guide/lab.md"
}

# recipe_packages HEADING...
recipe_packages() {
	local heading

	for heading; do
		recipe "$heading" | sed -n 's/^sudo apt install //p'
	done
}

# The last two stand for the libraries that dpkg-shlibdeps finds.
declared_packages() {
	sed -n '/^Package: softib-lab/,$p' "$CHECKOUT/debian/control" |
		sed -nE '/^Depends:/,/^Recommends:/ { s/^\w+:|\$\{[^}]*\}|,//g; p }'
	echo libfmt9 libmnl0
}

bootstrap_packages() {
	need_packages mmdebstrap uidmap
	need_package_lists
	# shellcheck disable=SC2016 # mmdebstrap gives each hook the root as $1
	slow_step "building a root for the tests of softib-lab, once" "$2" \
		bootstrap "$1" bookworm --include="$packages" --customize-hook='touch "$1/etc/hosts"'
}

# root_with PACKAGE...: sets ROOT.
root_with() {
	local packages

	packages=$(xargs <<<"$*")
	ROOT=$CACHE/host-$(recipe_hash <<<"$packages")
	cached "$ROOT" bootstrap_packages
}

# prepare_host PACKAGE...: for the script `container`.
prepare_host() {
	root_with "$(declared_packages)" "$@"
	export HOST_ROOT=$ROOT
}

prepare_usual_host() {
	prepare_host "$(recipe_packages "${QUICK_RECIPES[@]}")" infiniband-diags python3-seccomp
}

# Sets IMAGE, a root that has none of the programs that the lab itself runs.
prepare_image() {
	root_with ibverbs-utils
	IMAGE=$ROOT
}
