#!/usr/bin/env bash
# Times one sender and many receivers, each in a network namespace whose upload tc shapes,
# beside a loop of warp and one of rsync. It needs root, iproute2, rsync and GNU time.
#
#   scripts/fleet.sh [six] [sixteen] [memory] [loops16]
#
# Without arguments it runs all but loops16, which takes 200 s by itself.
# WARP names the program; without it, one is built. MEBIBYTES sets the size of the file.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d -p "${SCRATCH:-/var/tmp}")
prefix=warp-fleet-$$
hosts=0
export WARP_CODE=4711-lemon-otter-piano

stop_all() {
	for ((i = 0; i < hosts; i++)); do ip netns pids "$prefix-$i"; done | xargs -r kill -KILL
	wait
} 2> /dev/null

clean_up() {
	stop_all
	for ((i = 0; i < hosts; i++)); do ip netns delete "$prefix-$i"; done
	ip netns delete "$prefix-bridge"
	rm -rf "$work"
}
trap clean_up EXIT

warp=${WARP:-$work/warp}
[ -n "${WARP:-}" ] || go build -o "$warp" ./cmd/warp
ip netns add "$prefix-bridge"
ip -n "$prefix-bridge" link add br0 up type bridge

on() { ip netns exec "$prefix-$1" "${@:2}"; }

# rack RECEIVERS MEBIBYTES MEGABYTES_A_SECOND: host 0, at 10.0.0.1, sends.
rack() {
	receivers=$1 mebibytes=${MEBIBYTES:-$2} rate=$3
	for (( ; hosts <= receivers; hosts++)); do
		ip netns add "$prefix-$hosts"
		ip -n "$prefix-bridge" link add "port$hosts" up master br0 type veth peer name eth0 netns "$prefix-$hosts"
		on "$hosts" sh -c "ip link set lo up; ip address add 10.0.0.$((hosts + 1))/24 dev eth0; ip link set eth0 up"
	done
	for ((i = 0; i <= receivers; i++)); do shape "$prefix-$i" eth0 "$((rate * 1000))"; done
	head -c "${mebibytes}M" /dev/urandom > "$work/model"
	sync "$work/model"
}

# shape NAMESPACE DEVICE KILOBYTES_A_SECOND
shape() { tc -n "$1" qdisc replace dev "$2" root tbf rate "$3kbps" burst 128kb latency 20ms; }

# timed COUNT COMMAND: runs COMMAND for hosts 1 to COUNT at once, checks their copies and sets seconds.
timed() {
	local pids=() start=$EPOCHREALTIME
	for ((i = 1; i <= $1; i++)); do
		"$2" "$i" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	seconds=$(awk "BEGIN { printf \"%.2f\", $EPOCHREALTIME - $start }")
	for ((i = 1; i <= $1; i++)); do cmp "$work/model" "$work/out/$i/model"; done
}

listening() { until on 0 ss -Hltn "sport = $1" | grep -q .; do sleep 0.02; done; }
receive() { on "$1" "$warp" receive --quiet --connect 10.0.0.1:9000 --out "$work/out/$1"; }
receive_own() { on "$1" "$warp" receive --quiet --connect "10.0.0.1:$((9000 + $1))" --out "$work/out/$1"; }
rsync_pull() { on "$1" rsync -a --fsync --mkpath rsync://10.0.0.1:9000/work/model "$work/out/$1/"; }
ratio() { awk "BEGIN { printf \"%.2f\", $1 / $2 }"; }

start_sender() {
	rm -rf "$work/out"
	on 0 /usr/bin/time -f %M -o "$work/kilobytes" "$warp" send "$work/model" --json --quiet --listen :9000 --receivers "$1" > "$work/events" 2> /dev/null &
	sender=$!
	listening 9000
}

fleet() {
	start_sender "$1"
	timed "$1" receive
	wait "$sender"
	copies=$(ratio "$(sed -n 's/^{"event":"done".*"wire_bytes":\([0-9]*\).*/\1/p' "$work/events")" "$((mebibytes << 20))")
}

compare() {
	fleet 1
	one=$seconds
	echo "$receivers receivers, $mebibytes MiB, $rate MB/s each; one takes $one s"
	fleet "$receivers"
	all=$seconds
	echo "  warp --receivers  $all s, $(ratio "$all" "$one") x; the sender uploads $copies copies"
}

loops() {
	rm -rf "$work/out"
	for ((n = 1; n <= receivers; n++)); do
		on 0 "$warp" send "$work/model" --quiet --listen ":$((9000 + n))" &
		listening "$((9000 + n))"
	done
	timed "$receivers" receive_own
	wait
	echo "  a loop of warp    $seconds s, $(ratio "$seconds" "$one") x"
	rm -rf "$work/out"
	printf '[work]\npath = %s\nuid = 0\nuse chroot = no\nreverse lookup = no\n' "$work" > "$work/rsyncd.conf"
	on 0 rsync --daemon --no-detach --port 9000 --config "$work/rsyncd.conf" < /dev/null 2> /dev/null &
	listening 9000
	timed "$receivers" rsync_pull
	stop_all
	echo "  a loop of rsync   $seconds s, $(ratio "$seconds" "$one") x"
}

# one_slow NAME: times all but the last receiver.
one_slow() {
	start_sender "$receivers"
	receive "$receivers" 2> /dev/null &
	timed "$((receivers - 1))" receive
	stop_all
	echo "  one at a tenth, $1: the others take $seconds s, $(ratio "$seconds" "$all") x their time without"
}

[ $# -gt 0 ] || set -- six sixteen memory
for name; do
	case $name in
	six)
		rack 6 60 20
		compare
		loops
		;;
	sixteen)
		rack 16 60 8
		compare
		shape "$prefix-16" eth0 800
		one_slow up
		shape "$prefix-bridge" port16 800
		one_slow "both ways"
		tc -n "$prefix-bridge" qdisc delete dev port16 root
		;;
	loops16)
		rack 16 60 8
		compare
		loops
		;;
	memory)
		rack 64 64 1000
		fleet 64
		echo "64 receivers, $mebibytes MiB: the sender's peak memory is $(($(cat "$work/kilobytes") >> 10)) MiB; it uploads $copies copies"
		;;
	*) echo "unknown case $name" >&2 && exit 2 ;;
	esac
done
