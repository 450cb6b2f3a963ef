# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Builds other commits of softib, and swaps them in running guests. A commit is a full hash, or
# WORKTREE for what the lab built from the checkout.

WORKTREE=worktree
PROVIDER=usr/lib/x86_64-linux-gnu/libsoftibdv.so.1
TOOL=usr/local/bin/softib

# resolve_commits REVISION [REVISION]: prints the two commits of a race.
resolve_commits() {
	local revision commit pair=()

	(($# == 1 || $# == 2)) || die "COMMITS takes one or two revisions, not $#"
	(($# == 2)) || set -- "$1" "$WORKTREE"
	for revision; do
		commit=$revision
		if [[ $revision != "$WORKTREE" ]]; then
			commit=$(git -C "$CHECKOUT" rev-parse -q --verify --end-of-options "$revision^{commit}") || true
			[[ $commit =~ ^[0-9a-f]+$ ]] || die "COMMITS takes git revisions or $WORKTREE; not '$revision'"
			git -C "$CHECKOUT" cat-file -e "$commit:userspace/provider" 2>/dev/null ||
				die "'$revision' has no softib provider to build"
		fi
		pair+=("$commit")
	done
	[[ ${pair[0]} != "${pair[1]}" ]] || die "COMMITS names the same commit twice: $*"
	echo "${pair[*]}"
}

# commit_label COMMIT: its name in samples, tables and the targets of cases.json.
commit_label() {
	if [[ $1 == "$WORKTREE" ]]; then echo "$1"; else echo "${1:0:7}"; fi
}

# commit_directory COMMIT: where it is installed for the present kernel.
commit_directory() {
	echo "$BUILD/lab/commits/$1-${KERNEL_TREE##*/}-$RELEASE"
}

# install_commit COMMIT DIRECTORY
install_commit() {
	local source=$2/source options=()

	mkdir "$source" && git -C "$CHECKOUT" archive "$1" | tar -x -C "$source" || return
	# Commits from before the native guests call cpu_feature_enabled(), which in User Mode Linux uses
	# an undefined macro and an undeclared function. Disabling every feature drops the call, and
	# selects softib's own CRC as later commits do.
	[[ $KERNEL_ARCH != um ]] || grep -rq CONFIG_UML "$source/drivers" ||
		options+=("KCFLAGS=-D'DISABLED_MASK_BIT_SET(bit)=1' -Wno-implicit-function-declaration")
	CHECKOUT=$source BUILD=$2 make_in_root DESTDIR="$2/installed" "${options[@]}" install &&
		rm -r "$source" "${2:?}/lab"
}

fill_commit_directory() {
	slow_step "building $(commit_label "$commit") for Linux $RELEASE, once" "$2" install_commit "$commit" "$1"
}

# build_commits KERNEL
build_commits() {
	local commit

	prepare_kernel "$1"
	mkdir -p "$BUILD/lab/commits"
	for commit in $COMMITS; do
		[[ $commit == "$WORKTREE" ]] || cached "$(commit_directory "$commit")" fill_commit_directory
	done
}

# Puts each commit's module, provider and tool where the guests see them, under /.lab/settings.
share_commits() {
	local commit tree

	for commit in $COMMITS; do
		tree=$(commit_directory "$commit")/installed
		[[ $commit != "$WORKTREE" ]] || tree=$SOFTIB_LAB/layer
		install -D -t "$SOFTIB_LAB/settings/$commit" "$tree/lib/modules/$RELEASE/updates/softib.ko" \
			"$tree/$PROVIDER" "$tree/$TOOL"
	done
}

# make_layer COMMIT DIRECTORY: what the lab built from the checkout, with that commit's module,
# provider and tool, for `lab up --layer`.
make_layer() {
	local file

	cp -a "$BUILD/lab/layer/." "$2"
	[[ $1 != "$WORKTREE" ]] || return 0
	for file in "lib/modules/$RELEASE/updates/softib.ko" "$PROVIDER" "$TOOL"; do
		cp "$(commit_directory "$1")/installed/$file" "$2/$file"
	done
}

# switch_to_commit COMMIT: unloading the module removes its devices. The tool is large, so it is
# linked and not copied.
switch_to_commit() {
	on_each_guest sh -ec "cd /.lab/settings/$1
		rmmod softib
		modprobe -a \$(modinfo -F depends softib.ko | tr , ' ')
		insmod softib.ko
		cp ${PROVIDER##*/} /$PROVIDER
		ln -sf \$PWD/softib /$TOOL"
	set_up_softib
	await_contenders
}
