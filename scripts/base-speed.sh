#!/usr/bin/env bash
# Times whole commands that send the next checkpoint at a limited rate, with a base and without.
#
#   base-speed.sh [SIZE [RATE]]     256MiB and 100Mbit by default
#
# The checkpoints are generated: bf16 values of which about 1% have changed. All files are in /dev/shm.
set -euo pipefail
cd "$(dirname "$0")/.."
warp=${WARP:-bin/warp}
dir=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$dir"' EXIT
export WARP_CODE=speed-$RANDOM$RANDOM
address=127.0.0.1:$((20000 + RANDOM % 10000))
go run ./internal/sample/generate step "${1:-256MiB}" 1 "$dir/next" "$dir/base"

for base in "$dir/base" "$dir/base" "$dir/base" ""; do
	rm -rf "$dir/got"
	start=$(date +%s.%N)
	"$warp" receive --connect "$address" --out "$dir/got" --base "$base" --quiet < /dev/null &
	wire=$("$warp" send "$dir/next" --listen "$address" --base "$base" --limit "${2:-100Mbit}" --json 2> /dev/null |
		sed -n 's/.*"wire_bytes":\([0-9]*\).*/\1/p')
	wait $!
	awk -v base="$base" -v start="$start" -v end="$(date +%s.%N)" -v wire="$wire" \
		'BEGIN { printf "%s a base: %.2f s, %d bytes on the wire\n", base ? "with" : "without", end - start, wire }'
	cmp "$dir/next" "$dir/got/next"
done
