#!/usr/bin/env bash
# Keeps free memory as quick to touch in a virtual machine as it is on a real host.
#
#   hold-memory.sh FILE BYTES
#
# A guest may hand its large free blocks back to its host, and then take longer to get them again
# than a transfer takes to fill them. FILE, on tmpfs, keeps one page of each block until it is removed.
set -eu
yes "$(printf '%100000s' '')" | tr ' ' '\0' | head -c $(($2 * 4 / 3)) > "$1"
fallocate --dig-holes "$1"
