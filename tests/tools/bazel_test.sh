#!/usr/bin/env bash
# Tests tools/bazel with a fake Bazel that prints its arguments.
set -euo pipefail

fail() {
  echo "FAILED: $*"
  exit 1
}

export XDG_CACHE_HOME="$TEST_TMPDIR/a cache"
for name in build bazel; do
  prefix=$XDG_CACHE_HOME/solvemill/$name-$(sha256sum <tools/environments/$name.txt | cut -c1-12)
  mkdir -p "$prefix"/{bin,share}
  touch "$prefix/.complete"
done
cat >"$prefix/bin/bazel-real" <<'END'
#!/bin/bash
printf '%s\n' "$@"
END
chmod +x "$prefix/bin/bazel-real"

[[ $(tools/bazel --version) == --version ]] || fail "--version was passed with other arguments"

bazelrc=$(tools/bazel build | sed -n 's/^--bazelrc=//p')
grep -qF -- "--disk_cache=\"$XDG_CACHE_HOME/solvemill/bazel\"" "$bazelrc" ||
  fail "the disk cache is not in the user's cache directory"
