# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # declare prints the variables
# The steps of setup-softib that both modes share, and the choice between the modes.

# shellcheck source-path=SCRIPTDIR
{
	source "${BASH_SOURCE[0]%/*}/../../selftests/lab/lib/common.sh"
	source "$CHECKOUT/ci/lib/archives.sh"
	source "$CHECKOUT/ci/lib/module.sh"
	source "$CHECKOUT/ci/lib/lab.sh"
}

PATH+=:/usr/sbin:/sbin
PREFIX=$(realpath -m -- "$PREFIX")
RUN_HOME=$PREFIX/lib/softib-run

as_root() {
	if ((EUID)); then sudo -n "$@"; else "$@"; fi
}

can_be_root() {
	as_root true 2>/dev/null
}

make_softib() {
	env -u DESTDIR -u MAKEFLAGS -u KDIR -u KVER make -C "$CHECKOUT" -j"$JOBS" BUILD="$WORK/build" "$@"
}

# build_step TITLE COMMAND...
build_step() {
	slow_step "$1" "$RUN_HOME/build.log" "${@:2}"
}

# install_packages PACKAGE...: those, and what `softib up` and this script run.
install_packages() {
	local packages=(iproute2 jq opensm "$@")

	if ! command -v apt-get >/dev/null; then
		say "without apt nothing is installed. This needs ${packages[*]} and what 'make deps' lists"
		return
	fi
	# Debian's package would start opensm on every InfiniBand port of this machine.
	if ! command -v opensm >/dev/null && [[ -d /run/systemd/system ]] && can_be_root; then
		as_root systemctl mask opensm.service >&2
	fi
	need_packages "${packages[@]}"
}

# The packages that softib is built with also bring the libraries that it runs with.
make_deps() {
	! command -v apt-get >/dev/null || make_softib deps "$@" >&2
}

# Sets the variables that softib-run exports, from what `softib -j up` printed.
describe_fabric() {
	# shellcheck disable=SC2016 # jq has variables too
	local list='[.devices[][$field] | values] | join(" ")'

	SOFTIB_MODE=$MODE
	SOFTIB_JSON=$(jq -c . "$WORK/fabric.json")
	SOFTIB_DEVICES=$(jq -r --arg field name "$list" "$WORK/fabric.json")
	SOFTIB_NETDEVS=$(jq -r --arg field netdev "$list" "$WORK/fabric.json")
	SOFTIB_ADDRESSES=$(jq -r --arg field address "$list" "$WORK/fabric.json")
}

install_softib_run() {
	install -m 755 "$CHECKOUT/ci/softib-run" "$RUN_HOME"
	declare -p SOFTIB_{MODE,DEVICES,NETDEVS,ADDRESSES,JSON} LAB_PROGRAM LAB_COMMAND >"$RUN_HOME/settings"
	ln -sfn ../lib/softib-run/softib-run "$PREFIX/bin/softib-run"
}

set_up() {
	compute_keys
	if [[ $PRINT_KEYS ]]; then
		printf '%s\n' "key=$KEY" "key-without-kernel=$KEY_WITHOUT_KERNEL"
		return
	fi
	mkdir -p "$RUN_HOME" "$PREFIX/bin" || die "give a --prefix that you may write"
	rm -f "$RUN_HOME/settings"
	if [[ $MODE != lab ]]; then
		load_module
		[[ ! $OBSTACLE || $MODE == auto ]] || die "no module can be loaded: $OBSTACLE"
		[[ ! $OBSTACLE ]] || say "using softib-lab, because no module can be loaded: $OBSTACLE"
		MODE=$([[ $OBSTACLE ]] && echo lab || echo module)
	fi
	"bring_up_$MODE" >"$WORK/fabric.json"
	describe_fabric
	install_softib_run
	printf '%s\n' "mode=$MODE" "devices=$SOFTIB_DEVICES" "netdevs=$SOFTIB_NETDEVS" \
		"addresses=$SOFTIB_ADDRESSES" "json=$SOFTIB_JSON" "built=$BUILT"
}
