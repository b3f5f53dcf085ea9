#!/usr/bin/env bash
# Tests the cache of tools/tidy with a fake clang++ and clang-tidy.
set -euo pipefail

fail() {
  echo "FAILED: $*"
  exit 1
}

export XDG_CACHE_HOME="$TEST_TMPDIR/a cache"
for name in build lint; do
  prefix=$XDG_CACHE_HOME/solvemill/$name-$(sha256sum <"tools/environments/$name.txt" | cut -c1-12)
  mkdir -p "$prefix/bin"
  touch "$prefix/.complete"
done
cat >"$prefix/bin/clang++" <<'END'
#!/bin/bash
[[ -e "a header.h" ]] && printf 'inputs: %s \\\n  a\\ header.h\n' "${@: -1}"
END
cat >"$prefix/bin/clang-tidy" <<'END'
#!/bin/bash
[[ $1 != --version ]] || exec echo "${VERSION:-1}"
touch "$TEST_TMPDIR/ran"
eval "${DURING_RUN:-}"
! grep -q finding a.cc "a header.h"
END
chmod +x "$prefix"/bin/*

mkdir "$TEST_TMPDIR/clone"
cp -RL tools "$TEST_TMPDIR/clone"
cd "$TEST_TMPDIR/clone"
touch .bazelrc .clang-tidy a.cc "a header.h"

# Usage: expect_outcome checked|cached|failed SCENARIO
expect_outcome() {
  local outcome=cached
  rm -f "$TEST_TMPDIR/ran"
  if ! tools/tidy a.cc; then
    outcome=failed
  elif [[ -e $TEST_TMPDIR/ran ]]; then
    outcome=checked
  fi
  [[ $outcome == "$1" ]] || fail "$2: expected $1, got $outcome"
}

expect_outcome checked "on the first run"
expect_outcome cached "on the second run"

cp -R . ../other
cd ../other
expect_outcome cached "in another clone"

for file in a.cc "a header.h" .clang-tidy tools/tidy; do
  echo "# more" >>"$file"
  expect_outcome checked "after a change of $file"
done
echo "build --cxxopt=-DMORE" >.bazelrc
expect_outcome checked "after a change of flags"
VERSION=2 expect_outcome checked "with another clang-tidy"

echo finding >"a header.h"
expect_outcome failed "with a finding"
expect_outcome failed "with the same finding again"
DURING_RUN='echo >"a header.h"' expect_outcome checked "when the finding is fixed during the run"
echo finding >"a header.h"
expect_outcome failed "when that finding is reintroduced"

rm "a header.h"
expect_outcome failed "when a header is missing"
