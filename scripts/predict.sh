#!/usr/bin/env bash
# Sets the prediction of warp bench beside the time of a real warp send.
#
#   predict.sh RATE OUT PATH...
#
# RATE is "loopback", or a rate for tc such as 100mbit, which needs root and runs
# in two network namespaces. Each PATH is sent into a new directory below OUT.
set -euo pipefail
rate=$1 out=$(mktemp -d -p "$2") held=$(mktemp -p /dev/shm)
shift 2
warp=${WARP:-$(dirname "$0")/../bin/warp}
export WARP_CODE=predict-$RANDOM$RANDOM
near=() far=() address=127.0.0.1:$((20000 + RANDOM % 10000))

if [ "$rate" = loopback ]; then
	trap 'rm -rf "$out" "$held"' EXIT
else
	a=warp-near-$$ b=warp-far-$$ address=10.0.0.1:9277
	trap 'rm -rf "$out" "$held"; ip netns delete $a; ip netns delete $b' EXIT
	ip netns add $a
	ip netns add $b
	near=(ip netns exec "$a") far=(ip netns exec "$b")
	ip -n $a link add eth0 up type veth peer name eth0 netns $b
	ip -n $a address add 10.0.0.1/24 dev eth0
	ip -n $b address add 10.0.0.2/24 dev eth0
	ip -n $b link set eth0 up
	tc -n $a qdisc add dev eth0 root tbf rate "$rate" burst 128k latency 50ms
fi

now() { date +%s.%N; }
for path; do
	"$(dirname "$0")/hold-memory.sh" "$held" $((2 * $(du -sB1 "$path" | cut -f1)))
	start=$(now)
	if [ "$rate" = loopback ]; then
		report=$("$warp" bench "$path" --out "$out" --json)
	else
		"${far[@]}" "$warp" bench --connect "$address" --out "$out" --quiet > /dev/null &
		report=$("${near[@]}" "$warp" bench "$path" --listen "$address" --out "$out" --json)
		wait $!
	fi
	benched=$(now)
	"${far[@]}" "$warp" receive --connect "$address" --out "$out/copy" --quiet < /dev/null &
	"${near[@]}" "$warp" send "$path" --listen "$address" --quiet
	wait $!
	sed -n 's/.*"predicted_seconds":\([^,]*\),"bottleneck":"\([^"]*\)".*/\1 \2/p' <<< "$report" |
		awk -v name="$rate $path" -v start="$start" -v benched="$benched" -v end="$(now)" '{
			printf "%s: predicted %.2f s, real %.2f s (%+.0f%%); bench took %.0f s; %s %s\n",
				name, $1, end - benched, 100 * ($1 / (end - benched) - 1), benched - start, $2, $3
		}'
	rm -rf "$out/copy"
done
