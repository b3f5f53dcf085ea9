#!/usr/bin/env bash
# Tests tools/environment with no installer on the PATH, and a local directory
# as a fake of micromamba's releases.
set -euo pipefail

mkdir "$TEST_TMPDIR/bin"
for program in bash chmod curl cut dirname flock grep mkdir mv rm sha256sum sleep touch uname; do
  ln -s "$(command -v "$program")" "$TEST_TMPDIR/bin/"
done

version=$(sed -n 's/^readonly micromamba_version=//p' tools/environment)
installer=$TEST_TMPDIR/releases/$version/micromamba-linux-64
mkdir -p "$(dirname "$installer")"
cat >"$installer" <<'END'
#!/bin/bash
echo "$*" >>"$TEST_TMPDIR/installs"
mkdir "$5" && sleep 0.2 && [[ -z ${INTERRUPT:-}${PYTHONPATH:-} ]]
END

run_environment() {
  PATH=$TEST_TMPDIR/bin HOME=$TEST_TMPDIR/home XDG_CACHE_HOME=${1-$TEST_TMPDIR/a cache} \
    SOLVEMILL_MICROMAMBA_RELEASES=file://$TEST_TMPDIR/releases tools/environment build
}

fail() {
  echo "FAILED: $*"
  exit 1
}

echo something else | sha256sum >"$installer.sha256"
run_environment && fail "a download with the wrong checksum was accepted"
[[ ! -e $TEST_TMPDIR/installs ]] || fail "a download with the wrong checksum was run"

sha256sum "$installer" >"$installer.sha256"
INTERRUPT=1 run_environment && fail "an interrupted install was treated as complete"

export PYTHONPATH=breaks-conda
run_environment &
prefix=$(run_environment)
wait $!
[[ -d $prefix ]] || fail "there is no environment at $prefix"
[[ $(grep -c libprotobuf= "$TEST_TMPDIR/installs") == 2 ]] || fail "two concurrent first uses did not share one install"

for ignored in relative/cache ""; do
  [[ $(run_environment "$ignored") == "$TEST_TMPDIR"/home/.cache/solvemill/build-* ]] ||
    fail "XDG_CACHE_HOME='$ignored' was not ignored"
done
