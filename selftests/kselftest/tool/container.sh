#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Applies what `softib container` prints to a root that has libibverbs and nothing of softib.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

IMAGE=$WORK/image

make_image() {
	local programs

	softib -j up >"$WORK/up.json"
	mapfile -t programs < <(command -v ibv_devices rping softibdv-verify)
	mkdir -p "$IMAGE"/{bin,dev,sys,proc,etc/libibverbs.d}
	cp "${programs[@]}" "$IMAGE/bin"
	ldd "${programs[@]}" | grep -o '/[^ ]*\.so[^ ]*' | grep -v softib | sort -u | xargs cp --parents -t "$IMAGE"
}

# bind_file SOURCE TARGET OPTIONS
bind_file() {
	[[ -e $IMAGE$2 ]] || install -D /dev/null "$IMAGE$2"
	mount --bind -o "$3" "$1" "$IMAGE$2"
}

# Does with its arguments what `docker run` does, in a mount namespace that it has to itself.
apply_arguments() {
	local variables=() network=(unshare --net) source target options

	mount -t tmpfs tmpfs "$IMAGE/dev"
	mount --bind /sys "$IMAGE/sys"
	mount --bind /proc "$IMAGE/proc"
	ulimit -l 0
	while (($# > 1)); do
		case $1 in
		--device) bind_file "$2" "$2" rw ;;
		--volume) IFS=: read -r source target options <<<"$2" && bind_file "$source" "$target" "$options" ;;
		--env) variables+=("$2") ;;
		--ulimit) prlimit --pid $$ "--$2" ;;
		--network) [[ $2 == host ]] && network=() ;;
		*) break ;;
		esac
		shift 2
	done
	exec "${network[@]}" env -i "${variables[@]}" "$(command -v chroot)" --userspec 65534:65534 "$IMAGE" "$@"
}

# run_container ARGUMENT... COMMAND...
run_container() {
	IMAGE=$IMAGE timeout "$PATIENCE" unshare --mount bash -ec \
		"$(declare -f bind_file apply_arguments); apply_arguments \"\$@\"" bash "$@"
}

# in_container 'KEYWORD...' COMMAND...: passes the tool's output unquoted, as the guide does.
in_container() {
	# shellcheck disable=SC2046,SC2086
	run_container $(softib container $1) "${@:2}"
}

names() {
	awk '$1 ~ /^softib/ { print $1 }' | sort | xargs
}

the_devices_are_there() {
	[[ $(in_container "" ibv_devices | names) == "softib0 softib1" ]]
	[[ $(in_container "devices softib1 rdma-cm off" ibv_devices | names) == softib1 ]]
	[[ $(softib -j container | jq -r '.arguments | join(" ")') == "$(softib container)" ]]
	expect_refusal '"absent" is not one of' softib container devices softib0,absent
}

rping_crosses() {
	local addresses

	mapfile -t addresses < <(jq -r '.devices[].address' "$WORK/up.json")
	start server a rping -s -a "${addresses[0]}" -C 3 -V
	await_true a "$CM_LISTENS"
	in_container "" rping -c -a "${addresses[0]}" -I "${addresses[1]}" -C 3 -V
	await_end server 0
}

# libibverbs loads its drivers only if a device is left without one, so the dynamic linker is made
# to load both names.
the_provider_is_loaded_once() {
	local plug_in log

	plug_in=$(softib -j container | jq -r '.mounts[0].target')
	log=$(in_container "" --env LD_DEBUG=files --env "LD_PRELOAD=/usr/lib/libsoftibdv.so.1:$plug_in" \
		softibdv-verify softib0 2>&1) || fail "$log"
	expect_number "the copies" "$(grep -c 'calling init: .*libsoftib' <<<"$log")" -eq 1
	in_container "" softibdv-verify softib0
	expect_refusal "Cannot allocate memory" in_container "memlock 4096" softibdv-verify softib0
}

the_cdi_specification_works() {
	local arguments

	expect_text "$(softib container cdi "$WORK/cdi/softib.json")" "^--device softib.local/rdma=all --ulimit"
	[[ $(ls "$WORK/cdi") == softib.json ]]
	mapfile -t arguments < <(jq -r '.containerEdits, (.devices[] | select(.name == "softib1").containerEdits) |
		(.deviceNodes[] | "--device", .path), (.env[]? | "--env", .),
		(.mounts[]? | "--volume", "\(.hostPath):\(.containerPath):\(.options | join(","))")' "$WORK/cdi/softib.json")
	[[ $(run_container "${arguments[@]}" ibv_devices | names) == softib1 ]]
}

mad_files_are_given_on_request() {
	[[ $(softib container) != *umad* ]]
	expect_text "$(softib container mad)" "--device /dev/infiniband/umad" "--device /dev/infiniband/issm"
}

begin_fabric_script
check "without a device it says how to make one" expect_refusal "'softib up' makes two" softib container
prepare "an image without softib" make_image
check "libibverbs lists the devices that were given, and no other" the_devices_are_there
check "rping crosses from the container to the host" rping_crosses
check "a program of libsoftibdv has one copy of the provider, and the limit on locked memory" the_provider_is_loaded_once
check "the CDI specification gives one device" the_cdi_specification_works
check "umad and issm files are given only on request" mad_files_are_given_on_request
softib down
end_script
