# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # setup.sh uses the variables
# The cache of builds: each is one compressed archive of the files to install.

ARCHIVES=$(realpath -m -- "${ARCHIVES:-$CACHE/setup}")
UNUSED_DAYS=30
BUILT=false

# The source may have come without its git history, so this reads the files that a build depends on.
source_hash() (
	cd "$CHECKOUT" &&
		find CMakeLists.txt Kbuild Makefile ci/export-kernel ci/lib drivers selftests/lab uapi userspace \
			-type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c -16
)

# A kernel may be rebuilt under the same release, which only its version shows.
compute_keys() {
	local distribution

	# shellcheck source=/dev/null
	distribution=$(source /etc/os-release && echo "${ID:-linux}-${VERSION_ID:-rolling}")
	KEY_WITHOUT_KERNEL=softib-$(source_hash)-$distribution-$(uname -m)
	KEY=$KEY_WITHOUT_KERNEL-$(uname -r)-$(uname -v | sha256sum | cut -c -8)
	KEY=${KEY//[^[:alnum:]._-]/_}
}

# find_archive NAME: sets ARCHIVE, and succeeds if that is there and whole. gzip has a checksum.
find_archive() {
	ARCHIVE=$ARCHIVES/$1.tar.gz
	[[ -e $ARCHIVE ]] || return 1
	if ! { gzip -t "$ARCHIVE" && tar -tzf "$ARCHIVE"; } &>/dev/null; then
		say "$ARCHIVE is damaged, and will be built again"
		return 1
	fi
	say "using the build in $ARCHIVE"
	touch "$ARCHIVE" 2>/dev/null || true
}

# store_archive DIRECTORY: makes ARCHIVE of its contents. Other jobs see all of the file or none.
store_archive() {
	local draft

	draft=$(mkdir -p "$ARCHIVES" && mktemp "$ARCHIVES/softib-XXXXXX.tar.gz") ||
		die "give a --cache that you may write"
	if ! tar -c -C "$1" --owner=0 --group=0 . | gzip -1 >"$draft"; then
		rm -f "$draft"
		die "could not write $ARCHIVE"
	fi
	chmod 644 "$draft"
	mv -fT "$draft" "$ARCHIVE"
	find "$ARCHIVES" -maxdepth 1 -name 'softib-*.tar.gz' -mtime "+$UNUSED_DAYS" -delete
	BUILT=true
}
