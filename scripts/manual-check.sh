#!/usr/bin/env bash
# Runs the tools that the manual names, on tiny inputs: their checks count, their times do not.
# It works in a copy of the checkout, and needs what the tools need, but no GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files -z | xargs -0 cp --parents -t "$copy"
checkout=$PWD
cd "$copy"
export TINY=1 RUNS=1
exec > /dev/null # the results are labelled with the real sizes
set -x

make assembly
find internal protocol -name '*.s' -print0 | xargs -0 -I {} cmp {} "$checkout/{}" # it must be up to date
make kernels

GOFLAGS=-benchtime=1x make bench-cpu
scripts/compare.sh > results
go run ./scripts/chart < results | grep "<rect"
scripts/reach.sh
RTTS=2 scripts/mirrors.sh
scripts/hold-memory.sh held 1000000
make build
scripts/predict.sh 100mbit /dev/shm docs
scripts/base-speed.sh 2MiB 1Gbit
mkdir series
go run ./internal/sample/generate step 100kB 1 series/next.safetensors series/base.safetensors
scripts/base-sizes.sh series

make gpu-bundle
gpu-bundle/gpu-transfers.sh files again crossover quic
make slide-bench
mkdir slides
bin/warp slide decode internal/slide/testdata/v1-plain.wslide --out tissue.tiff
slide-bench/bench.sh tissue.tiff slides cpu 0.002
