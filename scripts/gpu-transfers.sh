#!/usr/bin/env bash
# Times whole transfers on a GPU host, tmpfs to tmpfs over loopback, and checks every copy.
# It runs from the folder that make gpu-bundle gathers, and needs 70 GiB in /dev/shm. RUNS is 3 by default.
# TINY=1 shrinks every input, to try the script itself.
#
#   gpu-transfers.sh [engines] [files] [unstored] [again] [file] [crossover] [quic] [base] [jpeg] [forced]
#
# It times the last release too if that is in the folder: scripts/release.sh gpu-bundle/release.
set -euo pipefail
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- engines files unstored again file crossover quic base jpeg forced
work=$(mktemp -d /dev/shm/warp-gpu.XXXXXX)
trap 'rm -rf "$work"' EXIT
runs=${RUNS:-3} size=${TINY:+1MiB} warp=./warp
export WARP_CODE=gpu-transfers-$$ TIMEFORMAT='%R %U %S'

discard() { find "$@" -type f -print0 2> /dev/null | xargs -0 -r -P 8 -n 1 rm || true; rm -rf "$@"; }

# transfer NAME SENDER-ENGINE RECEIVER-ENGINE [SENDER-FLAG...] moves $work/in.
# With keep set, the last copy stays; with base set, both ends have that base.
transfer() {
	[ -n "${keep:-}" ] || discard "$work/out"
	rm -f "$work/received"
	{ time {
		$warp receive --listen 127.0.0.1:19277 --out "$work/out" --engine "$3" --yes --json --quiet ${base:+--base "$base"} > "$work/received" &
		until [ -s "$work/received" ] || ! kill -0 $!; do sleep 0.005; done
		$warp send "$work/in" --connect 127.0.0.1:19277 --engine "$2" --json --quiet ${base:+--base "$base"} "${@:4}" > "$work/sent"
		wait $!
	} 2>&3; } 3>&2 2> "$work/time"
	find "$work/in" -type f -printf '%P %s\n' |
		while read -r file bytes; do for offset in $(seq 0 $((1 << 30)) $((bytes - 1))); do
			echo -i "$offset" -n $((1 << 30)) "$work/in/$file" "$work/out/in/$file"
		done; done | xargs -P "$(nproc)" -L 1 cmp
	field() { sed -nE "\$s/.*\"$2\":\"?([^\",}]*(, [^\"]*)?).*/\1/p" "$work/$1"; }
	awk -v name="$1" -v bytes="$(field sent bytes)" -v wire="$(field sent wire_bytes)" -v sealed="$(field sent gpu_bytes)" \
		-v opened="$(field received gpu_bytes)" -v path="$(field sent path)" -v limit="$(field sent bottleneck)" '{
		printf "%s: %.2f s, %.2f GB/s, wire %.2f GB/s, %.1f CPU-s, %.2f to 1, GPUs took %.1f%% and %.1f%%, %s, %s\n",
			name, $1, bytes / $1 / 1e9, wire / $1 / 1e9, $2 + $3, wire ? bytes / wire : 0, 100 * sealed / bytes, 100 * opened / bytes, path, limit }' "$work/time"
}

# released NAME ARGUMENT... is transfer for the last release.
released() { [ ! -x release/warp ] || warp=release/warp transfer "$1, the release" "${@:2}"; }

# bare makes the kernel's four copies of each byte, through a pipe for each file, and does nothing else.
bare() {
	discard "$work/out" && mkdir "$work/out"
	{ time {
		for file in "$work"/in/*; do
			dd if="$file" bs=1M status=none | dd of="$work/out/${file##*/}" bs=1M status=none &
		done
		wait
	} 2>&3; } 3>&2 2> "$work/time"
	awk -v name="$1" -v bytes="$(du -sb "$work/out" | cut -f 1)" \
		'{ printf "%s: %.2f s, %.2f GB/s, %.1f CPU-s\n", name, $1, bytes / $1 / 1e9, $2 + $3 }' "$work/time"
}

# empty clears $work/in and $work/out.
empty() { discard "$work/in" "$work/out" && mkdir "$work/in" && held=''; }

# weights COUNT SIZE fills $work/in, unless it holds just that.
weights() {
	[ "${held:-}" != "$*" ] || return 0
	empty && held=$*
	seq "$1" | xargs -P "$1" -I {} ./generate weights "${size:-$2}" {} "$work/in/{}"
}

engines() {
	weights 1 4GiB
	transfer '4 GiB, GPU to GPU' gpu gpu --codec huffman
	transfer '4 GiB, GPU to CPU' gpu cpu --codec rans
	transfer '4 GiB, CPU to GPU' cpu gpu --codec rans
}

files() {
	weights 8 4GiB
	for _ in $(seq "$runs"); do
		released '8 x 4 GiB' auto auto
		transfer '8 x 4 GiB, defaults' auto auto
	done
	bare '8 x 4 GiB, dd'
	transfer '8 x 4 GiB, on the CPU' cpu cpu
}

# unstored has a receiver that verifies each file and writes nothing.
unstored() {
	weights 8 4GiB
	WARP_BENCH_SOURCE=$work/in ./transfer.bench -test.run '^$' -test.bench Discard -test.benchtime 1x -test.count "$runs" | grep GB/s
}

file() {
	weights 1 2GB
	for _ in $(seq "$runs"); do
		released '2 GB' auto auto
		transfer '2 GB, defaults' auto auto
		transfer '2 GB, on the GPU' gpu gpu
	done
}

# crossover finds the size of job from which auto gains by starting the GPU.
crossover() {
	for each in 280MB 500MB 1GB; do
		weights 8 $each
		for _ in $(seq "$runs"); do
			transfer "8 x $each, defaults" auto auto
			transfer "8 x $each, on the CPU" cpu cpu
		done
	done
}

quic() {
	weights 4 2GiB
	released '4 x 2 GiB, QUIC' auto auto --transport quic
	for _ in $(seq "$runs"); do
		transfer '4 x 2 GiB, QUIC' auto auto --transport quic
		./link.bench -test.run '^$' -test.bench BareQUIC -test.benchtime 1x | grep GB/s
	done
}

base() {
	empty && mkdir "$work/base"
	./generate step "${size:-2GB}" 1 "$work/in/model.safetensors" "$work/base/model.safetensors"
	for _ in $(seq "$runs"); do
		for engine in auto gpu cpu; do
			base=$work/base transfer "a step of 2 GB at 1 Gbit/s, $engine" $engine $engine --limit 1Gbit
		done
	done
	transfer 'the same without a base' auto auto --limit 1Gbit
	discard "$work/base"
}

again() {
	weights 8 4GiB
	[ -d "$work/out/in" ] || transfer '8 x 4 GiB, defaults' auto auto
	for _ in $(seq "$runs"); do
		keep=1 released '8 x 4 GiB again' auto auto
		keep=1 transfer '8 x 4 GiB again, defaults' auto auto
		keep=1 transfer '8 x 4 GiB again, on the CPU' cpu cpu
	done
}

jpeg() {
	empty
	./generate slide "${size:-1GB}" 1 "$work/in/slide.dcm"
	for _ in $(seq "$runs"); do
		transfer '1 GB slide at 1 Gbit/s, defaults' auto auto --limit 1Gbit
		transfer '1 GB slide at 1 Gbit/s, none' auto auto --limit 1Gbit --codec none
		transfer '1 GB slide, defaults' auto auto
		transfer '1 GB slide, none' auto auto --codec none
	done
	transfer '1 GB slide, jpeg' gpu gpu --codec jpeg
}

forced() {
	weights 8 2GB
	for _ in $(seq "$runs"); do
		released '8 x 2 GB, GPU to GPU' gpu gpu
		transfer '8 x 2 GB, GPU to GPU' gpu gpu
	done
}

for step; do "$step"; done
