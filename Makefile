.PHONY: build demo test lint

build:
	CGO_ENABLED=0 go build -o bin/warp ./cmd/warp

demo: build
	scripts/demo.sh

test:
	go test -timeout 30m ./...

lint:
	golangci-lint run

PREFIX ?= $(HOME)/.local

.PHONY: install dist
install:
	scripts/dist.sh "$(DESTDIR)$(PREFIX)"

dist:
	scripts/dist.sh

.PHONY: assembly
assembly:
	cd protocol/internal/assembly && for p in planes huffman rans subtree residual; do go run . -out ../$$p/kernels_amd64.s $$p || exit; done

.PHONY: bench-cpu
bench-cpu:
	go test ./protocol -run '^$$' -bench Peer -cpu 1

NVCC ?= nvcc

.PHONY: kernels lint-kernels gpu-bundle bench bench-gpu
kernels:
	$(MAKE) -C kernels NVCC=$(NVCC)

lint-kernels:
	$(MAKE) -C kernels NVCC=$(NVCC) lint

# CUDA is a CUDA 12 toolkit: gorgonia.org/cu compiles against no later one.
cuda = $(firstword $(wildcard $(or $(CUDA),/usr/local/cuda)/targets/*-linux))
with-cuda = CGO_ENABLED=1 CGO_CFLAGS='-O2 -Wno-deprecated-declarations -I$(cuda)/include' CGO_LDFLAGS=-L$(cuda)/lib/stubs

.PHONY: gorgonia lint-gorgonia
gorgonia:
	$(with-cuda) go build -tags gorgonia -o bin/warp-gorgonia ./cmd/warp

lint-gorgonia:
	$(with-cuda) golangci-lint run --build-tags gorgonia ./internal/cudadriver

# Copy gpu-bundle/ to a host with a GPU and run gpu-check.sh there; it needs no Go.
gpu-bundle: export CGO_ENABLED = 0
gpu-bundle:
	rm -rf gpu-bundle
	go build -ldflags='-s -w' -o gpu-bundle/warp ./cmd/warp
	for dir in accel accel/internal/cuda accel/internal/jpegcuda $(addprefix internal/,coef/coefcuda cudadriver slide slide/engine) e2e; do \
		go test -c -ldflags='-s -w' -o gpu-bundle/$${dir#internal/}/ ./$$dir || exit; \
		[ ! -d $$dir/testdata ] || cp -R $$dir/testdata gpu-bundle/$${dir#internal/}/ || exit; \
	done
	go build -ldflags='-s -w' -o gpu-bundle/ ./internal/sample/generate
	go test -c -ldflags='-s -w' -o gpu-bundle/link.bench ./transfer/internal/link
	go test -c -ldflags='-s -w' -o gpu-bundle/transfer.bench ./transfer
	mkdir -p gpu-bundle/goroot/src # as real source text
	cp -R --no-preserve=mode $(addprefix "$$(go env GOROOT)"/src/,go net os) gpu-bundle/goroot/src/
	cp --parents kernels/*/*.cuh gpu-bundle/ # tests compare Go's layouts with them
	cp kernels/gpu-check.sh scripts/gpu-transfers.sh gpu-bundle/
ifdef CUDA # adds the conformance suite through gorgonia, which needs this host's glibc or a later one
	$(with-cuda) go test -c -tags gorgonia -ldflags='-s -w' -o gpu-bundle/accel/gorgonia.suite ./accel
endif
ifdef NVCOMP # a folder with nvCOMP's include/ and lib/, to benchmark beside it
	$(NVCC) -std=c++20 -O2 -I$(NVCOMP)/include -L$(NVCOMP)/lib -lnvcomp -Xlinker -rpath,'$$ORIGIN' \
		kernels/peers/nvcomp.cu -o gpu-bundle/nvcomp
	cp -L $(NVCOMP)/lib/libnvcomp.so.5 gpu-bundle/
endif

bench: bench-cpu bench-gpu

bench-gpu: gpu-bundle
	gpu-bundle/gpu-check.sh bench

# Copy slide-bench/ to a host with a GPU and run bench.sh there.
.PHONY: slide-bench
slide-bench: export CGO_ENABLED = 0
slide-bench:
	go build -ldflags='-s -w' -o slide-bench/ ./cmd/warp ./internal/slide/generate
	cp internal/slide/bench.sh slide-bench/
ifdef NVJPEG # a folder with nvJPEG's include/ and lib/, to benchmark beside it
	$(NVCC) -std=c++17 -O2 -I$(NVJPEG)/include -L$(NVJPEG)/lib -lnvjpeg -Xlinker -rpath,'$$ORIGIN' \
		kernels/peers/nvjpeg.cu -o slide-bench/nvjpeg
	cp -L $(NVJPEG)/lib/libnvjpeg.so.12 slide-bench/
endif
