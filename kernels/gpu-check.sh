#!/bin/sh
# Runs on a GPU host, from the folder that make gpu-bundle gathers.
#
#   gpu-check.sh test       every test that concerns the GPU; none may skip for want of one, and it must be idle
#   gpu-check.sh sanitize   the short suites of both engines under compute-sanitizer
#   gpu-check.sh gorgonia   accel's suite through gorgonia.org/cu, if the bundle was made with CUDA=
#   gpu-check.sh commands   warp doctor and warp bench, which must both use the GPU
#   gpu-check.sh jpeg       the JPEG packing alone: its tests, memcheck, racecheck and its times
#   gpu-check.sh coef       the coefficient model and the slide engine: tests, sanitizers, times
#   gpu-check.sh delta      differences from a base, and hashing: tests, sanitizers, times
#   gpu-check.sh bench      the GPU benchmarks
#   gpu-check.sh zstd       only that packing: its tests, the sanitizers, and its benchmarks
#
# With no argument it tests and sanitizes. WARP_TESTDATA, an absolute path, adds the real data.
set -eu
cd "$(dirname "$0")"
export WARP_REQUIRE_GPU=1
command -v go > /dev/null || export GOROOT="$PWD/goroot"
[ ! -e nvcomp ] || export WARP_NVCOMP="$PWD/nvcomp"
[ $# -gt 0 ] || set -- test sanitize

bench() {
	"$1" -test.run '^$' -test.benchtime 1x -test.bench "$2" -test.count "$3"
}

# suite BINARY [FLAG...] runs tests in their own folder, and prints their output in one piece.
suite() (
	binary=$1 status=0
	shift
	output=$(cd "$(dirname "$binary")" && "./$(basename "$binary")" "$@" 2>&1 < /dev/null) || status=$?
	printf '%s: %s\n' "$binary" "$output"
	exit $status
)

# sanitize BINARY [FLAG...] runs a short suite, in its own folder, under both tools.
sanitize() (
	cd "$(dirname "$1")"
	binary=./$(basename "$1")
	shift
	for tool in memcheck racecheck; do
		echo "$binary, $tool"
		compute-sanitizer --tool "$tool" --error-exitcode 1 "$binary" -test.short "$@"
	done
)

# shows PATTERN COMMAND... prints the command's output, in which the pattern must occur.
shows() {
	pattern=$1
	shift
	output=$("$@") || pattern='a command that failed matches nothing'
	printf '%s\n' "$output"
	printf '%s\n' "$output" | grep -q "$pattern"
}

for step; do
	case $step in
	test)
		# These watch the GPU's memory, so nothing runs beside them.
		alone='^TestAuto.*GPU|DoctorOnThisHost'
		suite cudadriver/cudadriver.test
		suite e2e/e2e.test -test.run "$alone"
		suite e2e/e2e.test -test.run 'GPU|BenchAlone' -test.skip "$alone" &
		running=$! failed=0
		for binary in accel/*.test accel/internal/*/*.test coef/*/*.test slide/*.test slide/*/*.test; do
			suite "$binary" &
			running="$running $!"
		done
		for process in $running; do wait "$process" || failed=1; done
		[ $failed = 0 ]
		;;
	sanitize)
		for binary in accel/accel.test slide/engine/engine.test coef/coefcuda/coefcuda.test; do sanitize "$binary"; done
		;;
	zstd)
		accel/accel.test -test.run Zstd -test.v
		sanitize accel/accel.test -test.run 'ZstdRoundTrips|MutatedZstd'
		bench accel/accel.test Zstd 3
		bench accel/internal/cuda/cuda.test Zstd 1
		;;
	coef)
		coef/coefcuda/coefcuda.test
		(cd slide && ./slide.test -test.run 'EnginesMakeTheSameFiles$|OnTheGPU')
		sanitize coef/coefcuda/coefcuda.test
		sanitize slide/engine/engine.test -test.run EveryStep
		bench coef/coefcuda/coefcuda.test . 1
		;;
	gorgonia)
		(cd accel && ./gorgonia.suite)
		;;
	commands)
		shows '^ok  *kernels 0' ./warp doctor
		shows '^  GPU decode' ./warp bench --out /dev/shm
		./generate slide 50MB 1 slide.dcm
		shows '^  GPU JPEG open' ./warp bench --out /dev/shm slide.dcm
		rm slide.dcm
		;;
	jpeg)
		accel/internal/jpegcuda/jpegcuda.test
		accel/accel.test -test.run JPEG
		sanitize accel/accel.test -test.run 'JPEGLayout|JPEGScan|MalformedJPEG'
		bench accel/accel.test JPEG 1
		bench accel/internal/cuda/cuda.test JPEG 1
		;;
	delta)
		accel/accel.test -test.run 'Difference|WrongBase|DamagedParts|Hash'
		sanitize accel/accel.test -test.run 'Differences|DamagedParts'
		bench accel/accel.test Differences 1
		bench accel/internal/cuda/cuda.test Delta 1
		;;
	bench)
		bench accel/accel.test Crossover 1
		bench accel/accel.test CPUCost 1
		bench accel/accel.test 'HostToHost|Differences|JPEG' 3
		bench accel/internal/cuda/cuda.test . 1
		;;
	*)
		echo "unknown step $step: choose test, sanitize, zstd, jpeg, coef, delta, gorgonia, commands or bench" >&2
		exit 2
		;;
	esac
done
