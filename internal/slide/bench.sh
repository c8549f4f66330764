#!/usr/bin/env bash
# Times warp slide from file to file, each run from the start of its process to its end, and
# nvJPEG beside it. It runs in the folder that make slide-bench gathers. If a release/warp lies in
# that folder or next to it, that is timed too.
#
# usage: bench.sh TISSUE.tiff WORK_FOLDER [ENGINE [GIGAPIXELS [BUNDLE_VERSION]]]
set -eu
here=$(dirname "$0") work=$2 engine=${3:-gpu} version=${5:-2}
warp=$here/warp
"$here/generate" "$1" "${4:-4}" "$work"

# timed VERB ARGUMENT... prints the rate and the peak memory, and any profile.
timed() {
	python3 - "$warp" slide "$@" --json <<'PYTHON'
import json, resource, subprocess, sys, time
start = time.perf_counter()
info = json.loads(subprocess.run(sys.argv[1:], capture_output=True, check=True).stdout)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{sys.argv[3]} on {info.get('gpu', 'the CPU')}: {seconds:.2f} s, {info['families'] / seconds:.1f} families/s,",
      f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss // 1024} MiB resident")
if profile := info.get("profile"):
    print("   ", ", ".join(f"{stage['name']} {stage['seconds']:.2f} s" for stage in profile["stages"]), profile.get("gpu", ""))
PYTHON
}

# both NAME ENCODE_FLAGS FLAG... encodes the slide and rebuilds it.
both() {
	local name=$work/$1 codec=$2
	shift 2
	echo "$warp $codec $*"
	rm -f "$name.wslide" "$name.tiff"
	# shellcheck disable=SC2086 # the flags are words
	timed encode "$work/slide.tiff" --out "$name.wslide" $codec "$@"
	timed decode "$name.wslide" --out "$name.tiff" "$@"
}

# The first run also has the driver compile the kernels.
for _ in 1 2 3 4; do
	both rebuilt "--bundle-version $version" --engine "$engine"
done
cksum "$work/rebuilt.wslide" "$work/rebuilt.tiff"
if [ "$engine" = gpu ]; then
	both rebuilt "--bundle-version $version" --engine gpu --profile
	both rebuilt "--bundle-version 1" --engine gpu
	# The whole slide would take the CPU minutes.
	for each in gpu cpu; do
		both "on-$each" "--bundle-version $version --max-parents 256" --engine "$each"
	done
	cmp "$work/on-gpu.wslide" "$work/on-cpu.wslide"
	cmp "$work/on-gpu.tiff" "$work/on-cpu.tiff"
	echo "the engines made the same files"
fi
for warp in "$here/release/warp" "$here/../release/warp"; do
	[ -x "$warp" ] || continue
	for _ in 1 2 3 4; do
		both rebuilt "" --engine "$engine"
	done
	break
done
[ ! -e "$here/nvjpeg" ] || "$here/nvjpeg" "$work/base.jpg" "$work/residual.jpg"
