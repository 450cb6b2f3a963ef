# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# What the tests of ci/setup-softib share.

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

# Jobs run as several users, and so have a ccache of their own. A guest has only one writable
# directory, which must hold both that and SHARED.
JOB_CACHE=$CACHE/install-jobs
SHARED=$JOB_CACHE/${WORK##*/}
WITH_CCACHE=(env PATH=/usr/lib/ccache:/usr/local/bin:/usr/bin CCACHE_DIR="$JOB_CACHE/ccache" CCACHE_UMASK=0
	CXX=g++ CCACHE_BASEDIR=/tmp CCACHE_NOHASHDIR=1 CCACHE_MAXSIZE=1G CCACHE_TEMPDIR=/tmp
	LC_ALL=C.UTF-8 SOFTIB_JOBS="$JOBS")

# A job gets the script alone, and what is committed as a repository.
offer_source() {
	need_packages git
	# What a guest creates gets the host's umask.
	mkdir -p "$JOB_CACHE"/ccache/{{0..9},{a..f}}/{{0..9},{a..f}}
	chmod -fR a+rwX "$JOB_CACHE/ccache" || true
	git -C "$CHECKOUT" bundle create -q "$SHARED/softib.bundle" HEAD
	git -C "$CHECKOUT" show HEAD:ci/setup-softib | install -m 755 /dev/stdin "$SHARED/setup-softib"
}

# expect_outputs TEXT MODE DEVICES BUILT
expect_outputs() {
	local word='[[:alnum:]_.-]+' more=$(($3 - 1))

	expect_text "$1" "^mode=$2$" "^built=$4$" "^"{devices,netdevs}"=$word( $word){$more}$" \
		"^addresses=[0-9.]+( [0-9.]+){$more}$" '^json=\{.*"devices":\['
	expect_number "the number of lines" "$(wc -l <<<"$1")" -eq 6
}
