# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cache of things that are slow to build.

# Prints a short hash of standard input, less its comments and blank lines.
recipe_hash() {
	grep -Ev '^\s*(#|$)' | sha256sum | cut -c -12
}

# cached DIRECTORY BUILDER: unless DIRECTORY exists, calls BUILDER to fill a temporary directory,
# which is renamed to DIRECTORY only when it is complete.
cached() {
	local entry=$1 builder=$2 draft=$1.draft

	[[ ! -d $entry ]] || return 0
	mkdir -p "$CACHE"
	(
		flock -n 9 || {
			say "waiting for another lab to build $entry"
			flock 9
		}
		[[ ! -d $entry ]] || exit 0
		trap 'rm -rf --one-file-system "$draft"' EXIT
		rm -rf --one-file-system "$draft"
		mkdir "$draft"
		"$builder" "$draft" "$entry.log" || exit
		mv "$draft" "$entry"
	) 9>"$entry.lock"
}
