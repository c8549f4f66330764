#!/usr/bin/env bash
# Builds the last release from the repository's history, as DIR/warp from DIR/source.
#
#   scripts/release.sh DIR
#
# It exits with 77 where the history lacks the release, as in a shallow clone or a source archive.
set -euo pipefail
commit=38ae2748fafa984f70e6619cdefb5eeb271a224b
root=$(dirname "$0")/..
if ! git -C "$root" cat-file -e $commit; then
	echo "the history lacks the release, $commit: fetch all of it" >&2
	exit 77
fi
mkdir -p "$1/source"
git -C "$root" archive $commit | tar -x -C "$1/source"
# With -trimpath the build cache serves every DIR.
CGO_ENABLED=0 go build -C "$1/source" -trimpath -buildvcs=false -o ../warp ./cmd/warp
