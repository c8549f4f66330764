#!/usr/bin/env bash
# Prints size ÷ bytes sent for each checkpoint of a series, given the one named base.*.
#
#   base-sizes.sh DIR...
#
# It needs zstd, xdelta3 and rsync. warp runs with default flags on loopback; without a
# base it gets --codec rans, since on so fast a link it would not compress.
set -euo pipefail
warp=${WARP:-$(dirname "$0")/../bin/warp}
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
export WARP_CODE=sizes-$RANDOM$RANDOM
address=127.0.0.1:$((20000 + RANDOM % 10000))

# by_warp FILE BASE FLAG... sends FILE to a receiver that has BASE.
by_warp() {
	rm -rf "$out/got"
	"$warp" receive --connect "$address" --out "$out/got" --base "$2" --quiet < /dev/null &
	"$warp" send "$1" --listen "$address" --json "${@:3}" 2> /dev/null | sed -n 's/.*"wire_bytes":\([0-9]*\).*/\1/p'
	wait $!
	cmp "$1" "$out/got/$(basename "$1")" >&2
}

by_rsync() {
	install -m 644 "$2" "$out/copy"
	rsync -z --no-whole-file --ignore-times --stats "$1" "$out/copy" | tr -d , | awk '/^Total bytes/ { sum += $NF } END { print sum }'
}

echo '| File | warp --base | warp | zstd -19 --patch-from | xdelta3 -9 | rsync -z |'
for dir; do
	base=$(echo "$dir"/base.*)
	for file in "$dir"/*; do
		[ "$file" != "$base" ] || continue
		sizes=$(
			set -e
			by_warp "$file" "$base" --base "$base"
			by_warp "$file" "" --codec rans
			zstd -q -19 --patch-from "$base" -c "$file" 2> /dev/null | wc -c
			xdelta3 -9 -c -s "$base" "$file" | wc -c
			by_rsync "$file" "$base"
		)
		awk -v name="$(basename "$dir")/$(basename "$file")" -v size="$(wc -c < "$file")" \
			'{ row = row sprintf(size / $1 < 100 ? " %.3g |" : " %.0f |", size / $1) } END { print "| " name " |" row }' <<< "$sizes"
	done
done
