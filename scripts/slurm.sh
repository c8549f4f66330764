#!/usr/bin/env bash
# Runs the Slurm example of docs/fleet.md on a cluster of four nodes that it starts in namespaces
# of its own. It needs root and Debian's slurmctld, slurmd, slurm-client and munge.
# WARP names the program; without it, one is built.
set -euo pipefail

if [ -z "${WARP_SLURM_DIR:-}" ]; then
	cd "$(dirname "$0")/.."
	WARP_SLURM_DIR=$(mktemp -d)
	export WARP_SLURM_DIR
	trap 'rm -rf "$WARP_SLURM_DIR"' EXIT
	if [ -n "${WARP:-}" ]; then cp "$WARP" "$WARP_SLURM_DIR/warp"; else go build -o "$WARP_SLURM_DIR/warp" ./cmd/warp; fi
	sed -n '/^#!/,/^srun /p' docs/fleet.md > "$WARP_SLURM_DIR/mirror.sbatch"
	# The daemons end with the first process of their PID namespace.
	unshare --net --uts --pid --fork --mount-proc --kill-child "$PWD/scripts/slurm.sh"
	exit
fi

cd "$WARP_SLURM_DIR"
chmod 755 .
export PATH=$PWD:$PATH SLURM_CONF=$PWD/slurm.conf
hostname localhost
ip link set lo up
# Slurm's resolver wants an address besides loopback.
ip link add veth0 up type veth peer name veth1
ip address add 10.0.0.1/24 dev veth0

cat > slurm.conf << END
ClusterName=warp
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd-%n.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=node[1-4] NodeHostname=localhost Port=[17001-17004] CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
END
echo CgroupPlugin=cgroup/v1 > cgroup.conf # unlike v2, this leaves the host's cgroups alone while no plugin uses it
mkdir state spool-node{1..4}

mungekey --keyfile munge.key
munged --force --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" --pid-file "$PWD/munged.pid" --log-file "$PWD/munged.log" --seed-file "$PWD/munged.seed"
slurmctld -D > /dev/null 2>&1 &
for node in node{1..4}; do slurmd -D -N "$node" > /dev/null 2>&1 & done
trap 'tail -n 20 ./*.log slurm-*.out >&2' ERR
for _ in {1..60}; do
	[ "$(sinfo -h -t idle -o %D 2> /dev/null)" = 4 ] && break
	sleep 0.5
done

[ "$(sinfo -h -t idle -o %D)" = 4 ]

mkdir -p src/dir{1..8}
for i in {1..400}; do head -c "$((i * 100))" /dev/urandom > "src/dir$((i % 8 + 1))/file$i"; done
ln src/dir1/file8 src/dir2/link
chmod 555 src/dir3
timeout 120 sbatch --wait mirror.sbatch "$PWD/src" "$PWD/dst"
cat slurm-*.out

list() { (cd "$1" && find . -printf '%p %y %m %n %T@\n' | sort); }
diff -r src dst
diff <(list src) <(list dst)
[ "$(grep -c '^synced' slurm-*.out)" = 4 ]
echo "$(slurmd --version): four tasks made one mirror"
