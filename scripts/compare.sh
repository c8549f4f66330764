#!/usr/bin/env bash
# Times warp beside rsync and scp, between network namespaces of its own, and checks every copy.
#
#   scripts/compare.sh [large] [disks] [trees] [long] [lossy] [fair] [codecs] [memory]
#
# It needs root, Go, iproute2, OpenSSH, rsync, iperf3, fincore and GNU time, and 12 GiB in /dev/shm. Each line of
# output is: case, tool, seconds (the best of RUNS, 3 by default), MB/s, and a remark.
# LINKS, such as "1gbit:512MiB", sets the rates and sizes for codecs. TINY=1 shrinks every input, to
# try the script itself. COLD=1 leaves free memory as a hypervisor has left it.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- large disks trees long lossy fair codecs memory

memory=$(mktemp -d /dev/shm/warp-compare.XXXXXX)
disk=$(mktemp -d /var/tmp/warp-compare.XXXXXX)
near=warp-near-$$ router=warp-router-$$ far=warp-far-$$ host=10.77.2.2
runs=${RUNS:-3} servers=() size='' package='' directories=200
[ -z "${TINY:-}" ] || size=1MiB package=fmt directories=1
export WARP_CODE=compare-$$-code

disconnect() {
	[ ${#servers[@]} -eq 0 ] || kill "${servers[@]}"
	wait
	servers=()
	for namespace in $near $router $far; do ip netns del "$namespace" 2> /dev/null || true; done
}
trap 'disconnect; rm -rf "$memory" "$disk"' EXIT

CGO_ENABLED=0 go build -o "$disk/" ./cmd/warp ./internal/sample/generate ./scripts/longlink
PATH=$disk:$PATH
ssh-keygen -q -t ed25519 -N '' -f "$disk/key"
mkdir -p /run/sshd
cat > "$disk/ssh_config" << END
IdentityFile $disk/key
UserKnownHostsFile /dev/null
StrictHostKeyChecking no
LogLevel error
END
cat > "$disk/rsyncd.conf" << END
[root]
path = /
uid = 0
gid = 0
read only = no
use chroot = no
END

# join NAMESPACE DEVICE ADDRESS
join() {
	ip -n "$1" address add "$3/24" dev "$2"
	ip -n "$1" link set "$2" up
}

# connect RATE [ONE-WAY-DELAY LOSS] makes near - router - far, with the bottleneck in the router.
connect() {
	disconnect
	for namespace in $near $router $far; do
		ip netns add "$namespace"
		ip -n "$namespace" link set lo up
	done
	ip netns exec $router sysctl -qw net.ipv4.ip_forward=1
	ip -n $router link add to-near type veth peer name eth0 netns $near
	if [ $# -eq 1 ]; then
		ip -n $router link add to-far type veth peer name eth0 netns $far
	else
		ip netns exec $router longlink to-far eth0 "$2" "$3" &
		servers+=($!)
		until ip -n $router link set eth0 netns $far 2> /dev/null; do sleep 0.1; done
	fi
	join $near eth0 10.77.1.2 && join $router to-near 10.77.1.1
	join $far eth0 $host && join $router to-far 10.77.2.1
	ip -n $near route add default via 10.77.1.1
	ip -n $far route add default via 10.77.2.1
	if [ "$1" != unlimited ]; then
		ip -n $router link set to-far txqueuelen 10000
		tc -n $router qdisc add dev to-far root tbf rate "$1" burst 256k latency 50ms
	fi
	ip netns exec $far /usr/sbin/sshd -D -f /dev/null -h "$disk/key" -o "AuthorizedKeysFile $disk/key.pub" \
		-o 'StrictModes no' -o 'PidFile none' -o 'Subsystem sftp internal-sftp' &
	servers+=($!)
	ip netns exec $far rsync --daemon --no-detach --config "$disk/rsyncd.conf" --log-file /dev/null < /dev/null &
	servers+=($!)
	sleep 0.5
}

# Each tool takes SOURCE OUT [FLAG...].
by_warp() {
	ip netns exec $far time -f %M -o "$disk/far.kib" warp receive --listen $host --out "$2" --yes --quiet &
	ip netns exec $near time -f %M -o "$disk/near.kib" warp send "$1" --connect $host "${@:3}" 2> "$disk/log" || { cat "$disk/log" >&2 && exit 1; }
	wait $!
	sed -nE 's/^ +(.* on the wire).*/\1; /p; s/^ +path: .* over (.*) bottleneck:(.*)/\1\2/p' "$disk/log"
	echo "; $(($(cat "$disk/near.kib") / 1024)) and $(($(cat "$disk/far.kib") / 1024)) MiB"
}
by_rsync() { ip netns exec $near rsync -a -e "ssh -F $disk/ssh_config" "${@:3}" "$1" "$host:$2"; }
by_rsync_and_sync() { by_rsync "$@" && sync -f "$2"; }
by_rsync_daemon() { ip netns exec $near rsync -a "$1" "rsync://$host/root$2"; }
by_scp() { ip netns exec $near scp -q -F "$disk/ssh_config" "$1" "$host:$2"; }

# prepare FILE drops a file on a disk from the page cache. It also has a hypervisor supply as much memory
# again in huge pages, for which hold-memory.sh can do nothing.
prepare() {
	dd if="$1" iflag=nocache count=0 status=none
	[ -n "${COLD:-}" ] || GLIBC_TUNABLES=glibc.malloc.hugetlb=1 dd if=/dev/zero of=/dev/null bs=$(($(stat -c %s "$1") * 5 / 4)) count=1 iflag=fullblock status=none
}

# race CASE SOURCE BASE 'TOOL [FLAG...]'... runs the tools in turn, so that noise falls on all alike.
race() {
	local name=$1 source=$2 out=$3/out tool words start took remark bytes
	local -A best remarks
	bytes=$(find "$source" -type f -printf '%s\n' | awk '{ sum += $1 } END { printf "%.0f", sum }')
	scripts/hold-memory.sh "$memory/held" "$(du -sB1 "$source" | cut -f1)"
	for _ in $(seq "$runs"); do
		for tool in "${@:4}"; do
			read -ra words <<< "$tool"
			mkdir "$out" && sync -f "$out"
			[ ! -f "$source" ] || prepare "$source"
			start=$(date +%s%N)
			remark=$(set -e; "by_${words[0]}" "$source" "$out" "${words[@]:1}")
			took=$(($(date +%s%N) - start))
			[[ $source != "$disk"/* ]] || remark+="; cached: $(fincore -no RES "$source" "$out"/* | xargs)"
			diff -r "$source" "$out/$(basename "$source")"
			rm -r "$out"
			if [ "$took" -lt "${best[$tool]:-$((took + 1))}" ]; then best[$tool]=$took remarks[$tool]=${remark//$'\n'/}; fi
		done
	done
	for tool in "${@:4}"; do
		awk -v t="${best[$tool]}" -v b="$bytes" -v head="$name\t$tool" -v tail="${remarks[$tool]}" \
			'BEGIN { printf "%s\t%.2f\t%.1f\t%s\n", head, t / 1e9, b / t * 1e3, tail }'
	done
}

# sample KIND SIZE makes $memory/sample.
sample() { generate "$1" "${size:-$2}" 1 "$memory/sample"; }

large() {
	connect unlimited
	sample random 1GiB
	race '1 GiB random' "$memory/sample" "$memory" warp 'warp --transport quic' 'warp --transport tcp' rsync rsync_daemon
}

disks() {
	connect unlimited
	generate random "${size:-1GiB}" 1 "$disk/sample" && sync "$disk/sample"
	race '1 GiB random, disk to disk' "$disk/sample" "$disk" warp rsync_and_sync
	rm "$disk/sample"
}

trees() {
	connect unlimited
	cp -RL "$(go env GOROOT)/src/$package" "$memory/go"
	for directory in $(seq $directories); do
		mkdir -p "$memory/small/$directory"
		generate text 1000KiB "$directory" "$memory/sample"
		split -b 1024 -a 3 "$memory/sample" "$memory/small/$directory/"
	done
	for tree in 'go:Go source' 'small:200,000 files'; do
		race "${tree#*:}, tmpfs" "$memory/${tree%:*}" "$memory" warp 'warp --transport '{quic,tcp} rsync
		race "${tree#*:}, disk" "$memory/${tree%:*}" "$disk" warp 'warp --transport '{quic,tcp} rsync_and_sync
	done
	rm -r "$memory/go" "$memory/small"
}

long() {
	local runs=1
	connect 200mbit 50ms 0
	sample random 512MiB
	race '200 Mbit/s, 100 ms' "$memory/sample" "$memory" warp 'warp --transport quic' scp
}

# lossy gives every TCP connection BBR. QUIC alone shows what warp does where it may not use that.
lossy() {
	local runs=1
	for loss in 0.1 1; do
		connect 200mbit 50ms "${loss}e-2"
		ip -n $near route replace default via 10.77.1.1 congctl bbr
		sample random 512MiB
		race "the same, $loss% loss" "$memory/sample" "$memory" warp
		sample random 128MiB
		race "the same, $loss% loss, 128 MiB" "$memory/sample" "$memory" warp 'warp --transport quic' scp
	done
}

# await COMMAND repeats a command until it succeeds, for a minute at most.
await() {
	for _ in $(seq 600); do if "$1" > /dev/null; then return; else sleep 0.1; fi; done
	echo "gave up waiting for $1" >&2 && exit 1
}

flow_server() { ip netns exec $far ss -Htl 'sport = :5201' | grep .; }
flow_bytes() { ip netns exec $far ss -Htin 'sport = :5201' | grep -oP 'bytes_received:\K\d+' | sort -n | tail -n 1; }
by_warp_beside_flow() {
	local before start=$EPOCHREALTIME
	before=$(flow_bytes)
	by_warp "$@"
	awk "BEGIN { printf \"; the flow: %.1f MB/s\", ($(flow_bytes) - $before) / ($EPOCHREALTIME - $start) / 1e6 }"
}

# fair starts warp on a link that one TCP flow has filled.
fair() {
	local runs=1 control loss flags
	sample random 256MiB
	for case in 'cubic 0' 'cubic 0 --transport quic' 'bbr 0.1'; do
		read -r control loss flags <<< "$case"
		connect 200mbit 50ms "${loss}e-2"
		ip netns exec $far iperf3 --server --bind $host &> /dev/null &
		servers+=($!)
		await flow_server
		ip netns exec $near iperf3 --client $host --congestion "$control" --time 600 &> /dev/null &
		servers+=($!)
		await flow_bytes
		[ -n "$size" ] || sleep 4
		race "the same, $loss% loss, beside $control" "$memory/sample" "$memory" "warp_beside_flow $flags"
	done
}

codecs() {
	for link in ${LINKS:-100mbit:128MiB 1gbit:512MiB unlimited:2GiB}; do
		connect "${link%:*}"
		for kind in weights text random; do
			sample $kind "${link#*:}"
			tools=(warp 'warp --codec '{none,huffman,rans,lz4,zstd})
			[ $kind != weights ] || tools+=('rsync -z --compress-choice zstd')
			race "${link%:*}, $kind" "$memory/sample" "$memory" "${tools[@]}"
		done
	done
}

memory() {
	connect unlimited
	for amount in 512MiB 5GiB; do
		sample weights $amount
		race "$amount of weights" "$memory/sample" "$memory" 'warp --engine cpu' 'warp --engine cpu --codec huffman'
	done
}

for step; do "$step"; done
