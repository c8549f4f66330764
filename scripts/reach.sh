#!/usr/bin/env bash
# Times discovery, ssh and the relay, between network namespaces of its own, and checks every copy.
#
#   scripts/reach.sh [pairing] [over_ssh] [over_ssh_shaped] [relayed] [relayed_compressing] [crowd]
#
# It needs root, Go, iproute2, OpenSSH, curl, croc and 12 GiB of memory. Each line of output is:
# case, tool, and the least, median and most seconds of RUNS runs. TINY=1 shrinks every input, to
# try the script itself.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- pairing over_ssh over_ssh_shaped relayed relayed_compressing crowd

data=$(mktemp -d /dev/shm/warp-reach.XXXXXX)
work=$(mktemp -d /var/tmp/warp-reach.XXXXXX)
near=warp-near-$$ middle=warp-middle-$$ far=warp-far-$$ host=10.78.2.2 relay=10.78.0.1
export WARP_CODE=4711-reach-$$ CROC_SECRET=reach-$$-secret CROC_CONFIG_DIR=$work WARP_RELAY='' WARP_RELAY_TOKEN=''
size='' count=200
[ -z "${TINY:-}" ] || size=1MiB count=4

dismantle() {
	for namespace in $near $middle $far; do
		[ -e "/run/netns/$namespace" ] || continue
		ip netns pids "$namespace" | xargs -r kill 2> /dev/null || true
		ip netns del "$namespace"
	done
	wait
}
trap 'trap "" INT TERM; dismantle; rm -rf "$data" "$work"' EXIT

CGO_ENABLED=0 go build -o "$work/" ./cmd/warp ./internal/sample/generate
PATH=$work:$PATH

# wire NAMESPACE ADDRESS NAMESPACE ADDRESS
wire() {
	local end device=w${2##10.78.}
	for end in "$1" "$3"; do [ -e "/run/netns/$end" ] || ip netns add "$end"; done
	ip -n "$1" link add "$device" type veth peer name "$device" netns "$3"
	for end in "$1 $2" "$3 $4"; do
		printf '%s\n' 'link set lo up' "address add ${end#* }/24 dev $device" "link set $device up" | ip -n "${end% *}" -batch -
	done
}

lan() {
	dismantle
	wire $near 10.78.2.1 $far $host
	sleep 2 # for IPv6's link-local addresses
}

# star leaves the ends no direct path: the relay's host drops what they send each other.
star() {
	dismantle
	wire $near 10.78.1.2 $middle 10.78.1.1
	wire $far $host $middle 10.78.2.1
	ip -n $middle address add $relay/32 dev lo
	ip netns exec $middle sysctl -qw net.ipv4.ip_forward=0
	ip -n $near route add 10.78.0.0/16 via 10.78.1.1
	ip -n $far route add 10.78.0.0/16 via 10.78.2.1
	ip netns exec $middle warp relay 2> /dev/null &
	relay_pid=$!
	await metrics rooms > /dev/null
}

metrics() { ip netns exec $middle curl -sf --noproxy '*' http://$relay:9277/metrics | grep -E "^warp_relay_($1) "; }

# await COMMAND... repeats a command until it succeeds, for a minute at most.
await() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || { echo "gave up waiting for: $*" >&2 && exit 1; }
		sleep 0.05
	done
}

# timed NAMESPACE COMMAND... prints the seconds that a command takes.
timed() {
	local start=$EPOCHREALTIME
	ip netns exec "$1" timeout 300 "${@:2}" > "$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }
	awk "BEGIN { print $EPOCHREALTIME - $start }"
}

# waiting NAMESPACE ARGUMENT... starts the end of a transfer that comes first.
waiting() {
	: > "$work/first"
	ip netns exec "$1" warp "${@:2}" --json --quiet > "$work/first" &
	await grep -q '"ready"' "$work/first"
}

# Each tool moves $data/sample into $data/out, and times the command of the end that comes second.
by_code() {
	waiting $near send "$data/sample" "$@"
	timed $far warp receive --out "$data/out" --yes "$@"
	wait $!
}
by_relay() {
	by_code --relay $relay
	grep -q 'path: through the relay' "$work/log"
}
by_connect() {
	waiting $far receive --listen $host --out "$data/out" --yes
	timed $near warp send "$data/sample" --connect $host
	wait $!
}
by_ssh() { timed $near warp send "$data/sample" --to "$host:$data/out" --ssh "ssh -F $work/ssh_config" --remote-warp "$work/warp"; }
by_croc() {
	: > "$work/first"
	ip netns exec $near croc --ignore-stdin --relay $relay:9009 "$@" send --no-local "$data/sample" > "$work/first" 2>&1 &
	await grep -q 'Code is' "$work/first"
	sleep 1 # it joins its room after it has printed the code
	timed $far croc --ignore-stdin --relay $relay:9009 --yes --out "$data/out"
	wait $!
}

# race CASE RUNS KIND SIZE 'TOOL [FLAG...]'... runs the tools in turn, so that noise falls on all alike.
race() {
	local tool words took
	local -A times
	generate "$3" "${size:-$4}" 1 "$data/sample"
	scripts/hold-memory.sh "$data/held" "$(stat -c %s "$data/sample")"
	for _ in $(seq "${RUNS:-$2}"); do
		for tool in "${@:5}"; do
			read -ra words <<< "$tool"
			mkdir "$data/out"
			took=$("by_${words[0]}" "${words[@]:1}")
			echo "  $tool: $took s" >&2
			times[$tool]+=$took$'\n'
			cmp "$data/sample" "$data/out/sample"
			rm -r "$data/out"
		done
	done
	for tool in "${@:5}"; do
		printf %s "${times[$tool]}" | sort -g | awk -v head="$1\t$tool" \
			'{ t[NR] = $1 } END { printf "%s\t%.3f\t%.3f\t%.3f\n", head, t[1], t[int((NR + 1) / 2)], t[NR] }'
	done
}

pairing() {
	lan
	race 'one byte on a LAN' 21 random 1 code connect
}

lan_with_sshd() {
	lan
	[ -e "$work/key" ] || ssh-keygen -q -t ed25519 -N '' -f "$work/key"
	echo "* $(cat "$work/key.pub")" > "$work/known"
	printf '%s\n' "IdentityFile $work/key" "UserKnownHostsFile $work/known" > "$work/ssh_config"
	mkdir -p /run/sshd
	ip netns exec $far /usr/sbin/sshd -f /dev/null -h "$work/key" -o "AuthorizedKeysFile $work/key.pub" -o 'StrictModes no' -o 'PidFile none'
	await ip netns exec $near ssh -q -F "$work/ssh_config" $host true
}

over_ssh() {
	lan_with_sshd
	race '2 GiB on a LAN' 5 random 2GiB connect ssh
	for _ in 1 2 3; do echo "ssh's login alone: $(timed $near ssh -F "$work/ssh_config" $host true) s"; done
}

over_ssh_shaped() {
	lan_with_sshd
	race 'one byte on a LAN' 5 random 1 connect ssh
	ip netns exec $near tc qdisc add dev w2.1 root tbf rate 2500mbit burst 1m latency 20ms
	race '2 GiB at 2.5 Gbit/s' 3 random 2GiB connect ssh
}

beside_croc() {
	star
	ip netns exec $middle croc relay --host $relay > /dev/null 2>&1 &
	race "$1, relayed" 3 random "$1" relay "$2"
}
relayed() { beside_croc 2GiB 'croc --no-compress'; }
relayed_compressing() { beside_croc 1GiB croc; }

# crowd holds every sender's input back until all the pairs have met, so that all run at once.
# The ends yield to the relay, which would otherwise get a 400th of the processors.
crowd() {
	local failed=0 ends=() start
	star
	for i in $(seq $count); do generate random 8MiB "$i" "$data/$i"; done
	exec {gate}> "$work/gate" && flock "$gate"
	for i in $(seq $count); do
		ip netns exec $near flock -s "$work/gate" cat "$data/$i" |
			WARP_CODE=$i-of-the-crowd ip netns exec $near nice warp send - --name "$i" --relay $relay --quiet &
		ends+=($!)
		WARP_CODE=$i-of-the-crowd ip netns exec $far nice warp receive --out "$data/out/$i" --relay $relay --yes --json --quiet > "$work/$i.events" &
		ends+=($!)
	done
	for i in $(seq $count); do await grep -q '"transferring"' "$work/$i.events"; done
	metrics 'rooms|circuits'
	start=$SECONDS
	flock -u "$gate"
	for end in "${ends[@]}"; do wait "$end" || failed=$((failed + 1)); done
	echo "$count transfers of 8 MiB at once took $((SECONDS - start)) s; $failed ends failed"
	metrics 'rooms_opened_total|forwarded_bytes_total'
	[ $failed -eq 0 ]
	for i in $(seq $count); do
		cmp "$data/$i" "$data/out/$i/$i"
		grep -q '"path":"through the relay' "$work/$i.events"
	done
	awk '/VmHWM/ { printf "all identical; the relay peaked at %.0f MiB\n", $2 / 1024 }' "/proc/$relay_pid/status"
	rm -r "${data:?}"/*
}

for step; do "$step"; done
