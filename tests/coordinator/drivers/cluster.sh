#!/bin/bash
# cluster.sh DIR: runs a Slurm cluster, whose slurm.conf is in DIR, until it is killed.
# Needs root, and network and PID namespaces of its own.
#
# Partition `main` has one node, with 8 CPUs and 2 GPUs. `pair` has that and another.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$1"/{state,spool-n1,spool-n2}
cd "$1"
host=$(hostname -s)

ip link set lo up
# With 127.0.0.1 alone, getaddrinfo finds no address for the daemons.
ip address add 127.0.0.2/8 dev lo

(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.sock" \
  --pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed" 2>munge.log &

echo 'NodeName=n1 Name=gpu File=/dev/null,/dev/zero' >gres.conf
cat >slurm.conf <<EOF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.sock
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd-%n.pid
MessageTimeout=60
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
NodeName=n1 NodeAddr=127.0.0.1 NodeHostname=$host Port=6901 CPUs=8 RealMemory=4000 Gres=gpu:2
NodeName=n2 NodeAddr=127.0.0.1 NodeHostname=$host Port=6902 CPUs=8 RealMemory=4000
PartitionName=main Nodes=n1 Default=YES MaxTime=INFINITE State=UP
PartitionName=pair Nodes=n1,n2 MaxTime=INFINITE State=UP
EOF
export SLURM_CONF=$PWD/slurm.conf

until munge --no-input --socket="$PWD/munge.sock" &>/dev/null; do sleep 0.05; done
slurmctld -D -c &>slurmctld.log &
until (: </dev/tcp/127.0.0.1/6817) 2>/dev/null; do sleep 0.05; done
for node in n1 n2; do slurmd -D -N $node &>slurmd-$node.log & done
until [[ $(sinfo --noheader --partition=pair --format='%D %t') == '2 idle' ]]; do sleep 0.1; done
touch ready
wait
