# Every NAME.cu in this folder or in bench/ is a module, built into NAME.ptx.
NVCC ?= nvcc
CLANG_FORMAT ?= clang-format
# Drivers from 535 on load what nvcc 12.2 writes for compute_70.
NVCCFLAGS = -std=c++17 -I. -arch=compute_70 -Werror all-warnings
MODULES = $(basename $(wildcard *.cu bench/*.cu))
SOURCES = $(wildcard *.cu *.cuh */*.cu */*.cuh)

.PHONY: all lint $(MODULES)

all: $(MODULES)

# The checksums let a test tell when the PTX is stale.
$(MODULES):
	$(NVCC) $(NVCCFLAGS) -ptx $@.cu -o $@.tmp
	$(NVCC) $(NVCCFLAGS) -MM $@.cu | tr ' ' '\n' | grep -E '^[^/].*\.cuh?$$' | xargs realpath --relative-to=. | \
		LC_ALL=C sort -u | xargs sha256sum | sed 's|^|// |' | cat - $@.tmp > $@.ptx
	rm $@.tmp

lint:
	$(CLANG_FORMAT) --dry-run -Werror $(SOURCES)
	for module in $(MODULES); do $(NVCC) $(NVCCFLAGS) -ptx $$module.cu -o /dev/null || exit; done
