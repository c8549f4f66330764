#!/usr/bin/env bash
# Times warp slide from file to file, each run from the start of its process to its end, and
# nvJPEG beside it. It runs in the folder that make slide-bench gathers.
#
# usage: bench.sh TISSUE.tiff WORK_FOLDER [ENGINE [GIGAPIXELS [BUNDLE_VERSION]]]
set -eu
here=$(dirname "$0") work=$2 engine=${3:-gpu}
"$here/generate" "$1" "${4:-4}" "$work"

timed() {
	python3 - "$here/warp" slide "$@" --engine "$engine" --json <<'PYTHON'
import json, resource, subprocess, sys, time
start = time.perf_counter()
info = json.loads(subprocess.run(sys.argv[1:], capture_output=True, check=True).stdout)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{sys.argv[3]} on {info.get('gpu', 'the CPU')}: {seconds:.2f} s, {info['families'] / seconds:.1f} families/s,",
      f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss // 1024} MiB resident")
PYTHON
}

# The first run also has the driver compile the kernels.
for _ in 1 2 3 4; do
	rm -f "$work/slide.wslide" "$work/rebuilt.tiff"
	timed encode "$work/slide.tiff" --out "$work/slide.wslide" --bundle-version "${5:-2}"
	timed decode "$work/slide.wslide" --out "$work/rebuilt.tiff"
done
wc -c "$work/slide.wslide" "$work/rebuilt.tiff"
[ ! -e "$here/nvjpeg" ] || "$here/nvjpeg" "$work/base.jpg" "$work/residual.jpg"
