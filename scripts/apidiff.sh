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
changes=$("$work/apidiff" -incompatible "$work/api" "$package")
[ -z "$changes" ] || { echo "$changes" >&2 && exit 1; }
