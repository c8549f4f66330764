#!/usr/bin/env bash
# Times warp sync beside rsync -a --delete, over ssh between network namespaces of its own, and
# checks every mirror.
#
#   scripts/mirrors.sh [unchanged] [changed] [insertions] [local] [moved] [different] [million]
#
# It needs root, Go, iproute2, OpenSSH, rsync and GNU time, and 9 GB in DIR (/dev/shm by default).
# Each line of output is: case, round trip in ms, tool, seconds (the best of RUNS, 3 by default),
# bytes on the interface in both directions, both as a multiple of the last tool's, and the peak
# memory of the two ends. RTTS is "0 50" by default. TINY=1 shrinks every input, to try the script itself.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- unchanged changed insertions local moved different million

work=$(mktemp -d "${DIR:-/dev/shm}/warp-mirrors.XXXXXX")
bin=$(mktemp -d /var/tmp/warp-mirrors.XXXXXX)
held=$(mktemp /dev/shm/warp-held.XXXXXX)
near=warp-near-$$ far=warp-far-$$ host=10.78.0.2
source=$work/source old=$work/old mirror=$work/mirror
runs=${RUNS:-3} servers=() large=2000000000 directories=10 many=1000 package=''
[ -z "${TINY:-}" ] || large=2000000 directories=1 many=1 package=fmt

disconnect() {
	[ ${#servers[@]} -eq 0 ] || kill "${servers[@]}"
	wait
	servers=()
	for namespace in $near $far; do ip netns del "$namespace" 2> /dev/null || true; done
}
trap 'disconnect; rm -rf "$work" "$bin" "$held"' EXIT

CGO_ENABLED=0 go build -o "$bin/" ./cmd/warp ./internal/sample/generate ./scripts/longlink
PATH=$bin:$PATH
ssh-keygen -q -t ed25519 -N '' -f "$bin/key"
mkdir -p /run/sshd
ssh="ssh -F /dev/null -i $bin/key -oIdentityAgent=none -oUserKnownHostsFile=/dev/null -oStrictHostKeyChecking=no -oLogLevel=error"
for tool in warp rsync; do
	printf '#!/bin/sh\nexec /usr/bin/time -f %%M -o %s %s "$@"\n' "$bin/far.kib" "$(command -v $tool)" > "$bin/far-$tool"
	chmod +x "$bin/far-$tool"
done

# connect RTT joins near to far, which runs sshd.
connect() {
	disconnect
	for namespace in $near $far; do
		ip netns add "$namespace"
		ip -n "$namespace" link set lo up
	done
	if [ "$1" = 0 ]; then
		ip -n $near link add eth0 type veth peer name eth1 netns $far
	else
		ip netns exec $near longlink eth0 eth1 "$(($1 * 500))us" 0 &
		servers+=($!)
		until ip -n $near link set eth1 netns $far 2> /dev/null; do sleep 0.1; done
	fi
	ip -n $near address add 10.78.0.1/24 dev eth0 && ip -n $near link set eth0 up txqueuelen 10000
	ip -n $far address add $host/24 dev eth1 && ip -n $far link set eth1 up txqueuelen 10000
	ip netns exec $far /usr/sbin/sshd -D -f /dev/null -h "$bin/key" -o "AuthorizedKeysFile $bin/key.pub" \
		-o 'StrictModes no' -o 'PidFile none' -o "SetEnv HOME=$bin" &
	servers+=($!)
	until ip netns exec $far ss -Hltn sport 22 | grep -q .; do sleep 0.1; done
}

traffic() { ip netns exec $near cat /proc/net/dev | awk '$1 == "eth0:" { printf "%.0f", $2 + $10 }'; }
peak() { awk 'END { printf "%d", $1 / 1024 }' "$bin/$1.kib"; }
at_near() { ip netns exec $near time -f %M -o "$bin/near.kib" "$@"; }

by_warp() { at_near warp sync "$source" "$host:$mirror" --delete --quiet --ssh "$ssh" --remote-warp "$bin/far-warp"; }
by_rsync() { at_near rsync -a --delete -e "$ssh" --rsync-path "$bin/far-rsync" "$source/" "$host:$mirror"; }
by_warp_locally() { at_near warp sync "$source" "$mirror" --quiet; }
by_cp_and_sync() { at_near cp -a "$source" "$mirror" && sync -f "$mirror"; }

# Each run starts from one of these. Neither tool changes a file in place, so links will do.
as_it_is() { :; }
from_old() { rm -rf "$mirror" && cp -al "$old" "$mirror"; }
from_nothing() { rm -rf "$mirror" && sync -f "$work"; }

# race CASE START TOOL... runs the tools in turn, so that noise falls on all alike.
race() {
	local rtt tool start before took last=${*: -1}
	[ "$2" = as_it_is ] || scripts/hold-memory.sh "$held" "$(du -sB1 "$source" | cut -f1)"
	for rtt in ${RTTS:-0 50}; do
		local -A best=() bytes=() memory=()
		connect "$rtt"
		for _ in $(seq "$runs"); do
			for tool in "${@:3}"; do
				$2
				echo 0 > "$bin/far.kib"
				before=$(traffic) start=$(date +%s%N)
				"by_$tool"
				took=$(($(date +%s%N) - start))
				if [ "$took" -lt "${best[$tool]:-$((took + 1))}" ]; then best[$tool]=$took bytes[$tool]=$(($(traffic) - before)); fi
				for _ in {1..50}; do [ -s "$bin/far.kib" ] || sleep 0.1; done # the far end may still be exiting
				[ "$2" = as_it_is ] || diff -r "$source" "$mirror"
				memory[$tool]="$(peak near) and $(peak far) MiB"
			done
		done
		[ "$2" != as_it_is ] || [ -z "$(rsync -ani --delete "$source/" "$mirror")" ]
		for tool in "${@:3}"; do
			awk -v head="$1\t$rtt\t$tool" -v t="${best[$tool]}" -v b="${bytes[$tool]}" -v T="${best[$last]}" -v B="${bytes[$last]}" -v tail="${memory[$tool]}" \
				'BEGIN { printf "%s\t%.2f\t%.0f\t%.2f\t%.2f\t%s\n", head, t / 1e9, b, t / T, B ? b / B : 0, tail }'
		done
	done
}

# tree DIRECTORIES FILE-SIZE adds directories of 1,000 files to the source.
tree() {
	for directory in $(seq "$1"); do
		mkdir -p "$source/$directory"
		generate text "$((1000 * $2))" "$directory" "$work/sample"
		split -b "$2" -a 3 "$work/sample" "$source/$directory/"
	done
}

# age makes what the source holds now the old mirror. rsync compares times by the second.
age() { find "$source" -exec touch -d '1 hour ago' {} + && cp -a "$source" "$old"; }

case_unchanged() {
	tree $directories 4096
	cp -a "$source" "$mirror"
	race 'nothing changed, 10,000 files' as_it_is warp rsync
}

case_million() {
	for directory in $(seq $many); do
		mkdir "$source/$directory"
		truncate -s 4096 "$source/$directory/"{1000..1999} # holes, so that two trees fit in memory
	done
	cp -a "$source" "$mirror"
	race 'nothing changed, a million files' as_it_is warp rsync
}

case_changed() {
	tree $directories 4096
	age
	find "$source" -type f | awk 'NR % 100 == 0' | while read -r file; do echo changed >> "$file"; done
	race '1% of 10,000 files changed' from_old warp rsync
}

case_insertions() {
	local part=$((large / 100 + 1))
	mkdir "$old"
	generate random $large 1 "$old/file"
	touch -d '1 hour ago' "$old/file"
	for i in $(seq 0 99); do
		echo "insertion $i"
		dd if="$old/file" iflag=skip_bytes,count_bytes bs=1M skip=$((i * part)) count=$part status=none
	done > "$source/file"
	race '100 insertions in 2 GB' from_old warp rsync
}

case_different() {
	generate random $((large / 4)) 1 "$source/file"
	age
	generate random $((large / 4)) 2 "$source/file"
	RTTS=0 race '500 MB replaced whole' from_old warp rsync
	RTTS=0 race '500 MB new' from_nothing warp rsync
}

case_moved() {
	tree 2 4096
	generate random $((large * 32 / 2000)) 1 "$source/1/shard"
	age
	mv "$source/1/shard" "$source/2/"
	race '32 MB moved among 2,000 files' from_old warp rsync
}

case_local() {
	cp -RLT "$(go env GOROOT)/src/$package" "$source"
	RTTS=0 race "Go's source, locally" from_nothing warp_locally cp_and_sync
}

for name; do
	mkdir "$source"
	"case_$name"
	rm -rf "$source" "$old" "$mirror"
done
