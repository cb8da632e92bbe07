#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Traces known workloads through this machine's trace drivers, and compares what is decoded with
# what ran. Arguments, from KSELFTEST_AUXRIG_SH_ARGS, go to `auxrig run`.

KSFT_PASS=0
KSFT_FAIL=1
KSFT_SKIP=4

skip() {
	echo "KTAP version 1"
	echo "1..0 # SKIP $1"
	exit $KSFT_SKIP
}

[ "$(uname -m)" = aarch64 ] || skip "this machine is $(uname -m), not arm64"

auxrig=$(dirname "$0")/bundle/auxrig
[ -x "$auxrig" ] || auxrig=$(command -v auxrig) ||
	skip "auxrig is not on the path, and the test was installed without AUXRIG_BUNDLE"

out=$(mktemp -d "${TMPDIR:-/tmp}/auxrig-selftest-XXXXXX") || exit $KSFT_FAIL

# One board name gives the results the same names on every machine of a farm.
case " $* " in
*" --board-name"*) ;;
*) set -- --board-name local "$@" ;;
esac

"$auxrig" run --local --format ktap --out "$out" "$@"
case $? in
0) status=$KSFT_PASS ;;
4) status=$KSFT_SKIP ;;
*) status=$KSFT_FAIL ;;
esac

if [ $status != $KSFT_FAIL ]; then
	rm -rf "$out"
elif ! rmdir "$out" 2>/dev/null; then
	echo "# The captures and logs are in $out"
fi
exit $status
