#!/usr/bin/env bash
# Sends demo runs through a real one-node SLURM. Run it as root on a disposable Debian machine:
# it installs packages and starts munged. Its SLURM listens on loopback and stops when it ends.
set -euo pipefail
cd "$(dirname "$0")/.."
make install
command -v slurmctld >/dev/null || { apt-get update -qq && apt-get install -y -qq slurmctld slurmd slurm-client munge; }

work=$(mktemp -d)
trap 'kill $(cat "$work"/*.pid); sleep 1; rm -rf "$work"' EXIT
chmod 755 "$work"
head -c 128 /dev/urandom >"$work/munge.key"
chmod 600 "$work/munge.key"
munged --force --key-file="$work/munge.key" --socket="$work/munge" --pid-file="$work/munged.pid" \
  --log-file="$work/munged.log" --seed-file="$work/munged.seed"

export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=one
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
slurmctld
slurmd
for _ in $(seq 30); do [ "$(sinfo -h -o %t)" = idle ] && break || sleep 1; done
sinfo

export IRDNET_CACHE=$work/cache IRDNET_STORE=$work/store
make runs PROFILE=demo EXECUTOR=slurm FOLDS=2 ONLY='demo/random/[it][rf]*/default'
test "$(find "$work/store" -name '*.safetensors' | wc -l)" = 4
echo "SLURM trained all 4 runs."
