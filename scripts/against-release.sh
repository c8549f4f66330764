#!/usr/bin/env bash
# Times this tree's warp beside the last release, over loopback, and checks every copy.
#
#   scripts/against-release.sh [DIR...]
#
# Each DIR is a destination: /var/tmp and /dev/shm by default. A line of output is: destination,
# input, program, and the median of RUNS (5) in seconds and in CPU seconds of both ends. The two
# programs take turns. It needs GNU time and 2 GiB in /dev/shm. TINY=1 shrinks the inputs.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- /var/tmp /dev/shm
runs=${RUNS:-5} size=1G directories=100
[ -z "${TINY:-}" ] || runs=1 size=2M directories=1

work=$(mktemp -d /var/tmp/warp-against.XXXXXX)
inputs=$(mktemp -d /dev/shm/warp-against.XXXXXX)
out=''
trap 'rm -rf "$work" "$inputs" "$out"' EXIT
scripts/release.sh "$work/release"
CGO_ENABLED=0 go build -trimpath -o "$work/current/warp" ./cmd/warp
head -c $size /dev/urandom > "$inputs/large"
for i in $(seq $directories); do
	mkdir -p "$inputs/tree/$i"
	head -c 800000 /dev/urandom | split -b 4000 - "$inputs/tree/$i/"
done

# pair PROGRAM SOURCE OUT
pair() {
	local address=127.0.0.1:$((20000 + RANDOM % 10000))
	"$1" receive --listen $address --out "$3" --engine cpu --quiet &
	"$1" send "$2" --connect $address --engine cpu --quiet && wait $!
}
export -f pair
export WARP_CODE=against-$$-release

median() { sort -n | sed -n "$(((runs + 1) / 2))p"; }

for destination in "$@"; do
	for input in tree large; do
		rm -f "$work"/*/times
		for _ in $(seq "$runs"); do
			for program in release current; do
				out=$(mktemp -d "$destination/warp-against.XXXXXX")
				sync -f "$out"
				command time -a -o "$work/$program/times" -f '%e %U %S' bash -c 'pair "$@"' - "$work/$program/warp" "$inputs/$input" "$out" > /dev/null
				diff -r "$inputs/$input" "$out/$input"
				rm -rf "$out"
			done
		done
		for program in release current; do
			times=$work/$program/times
			echo "$destination $input $program $(cut -d' ' -f1 "$times" | median) $(awk '{print $2 + $3}' "$times" | median)"
		done
	done
done
