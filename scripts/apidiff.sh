#!/usr/bin/env bash
# Fails if the Go API has changed in a way that breaks a program written for the last release.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

scripts/release.sh "$work" || exit $(($? != 77)) # a shallow clone has nothing to compare with
GOBIN=$work go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
package=$(go list .)
(cd "$work/source" && "$work/apidiff" -w "$work/api" "$package")

# The released types are now aliases of those in session. apidiff takes that for a change, and does
# not look inside them. So they are compared there, where the functions and errors are rightly absent.
session=$package/transfer/internal/session
"$work/apidiff" -incompatible "$work/api" "$package" |
	sed -E -e "\|^- (\w+): changed from \1 to $session\.\1$|d" -e '/: changed from (func.*) to \1$/d' > "$work/changes"
"$work/apidiff" -allow-internal -incompatible "$work/api" "$session" |
	sed -E '/^- (Send|Receive|Err\w+): removed$/d' >> "$work/changes"
cat "$work/changes" >&2
[ ! -s "$work/changes" ]
