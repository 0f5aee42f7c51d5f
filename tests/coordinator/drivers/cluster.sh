#!/bin/bash
# cluster.sh DIR: runs a Slurm cluster, whose slurm.conf is in DIR, until it is killed.
# Needs root, and network and PID namespaces of its own.
#
# Partition `main` has one node, with 8 CPUs and 2 GPUs. `pair` has that and another with no GPU,
# and `cards` two with 2 GPUs each. A job in `urgent` preempts those in `spare`, with a grace time.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$1"/{state,spool-n{1,2,3}}
cd "$1"
host=$(hostname -s)

ip link set lo up
# With 127.0.0.1 alone, getaddrinfo finds no address for the daemons.
ip address add 127.0.0.2/8 dev lo

(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.sock" \
  --pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed" 2>munge.log &

cat >gres.conf <<EOF
NodeName=n[1,3] Name=gpu File=/dev/null,/dev/zero
NodeName=n3 Name=shard Count=8
EOF
# The nodes share this host, and must not share its GPU locks.
cat >prolog <<EOF
#!/bin/sh
echo export LOCAL_SCRATCH=/local
echo export KRB5CCNAME=of-the-job
echo export SEEDBED_LOCK_DIR=$PWD/locks-\$SLURMD_NODENAME
EOF
chmod +x prolog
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
GresTypes=gpu,shard
TaskProlog=$PWD/prolog
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=n1 NodeAddr=127.0.0.1 NodeHostname=$host Port=6901 CPUs=8 RealMemory=4000 Gres=gpu:2
NodeName=n2 NodeAddr=127.0.0.1 NodeHostname=$host Port=6902 CPUs=8 RealMemory=4000
NodeName=n3 NodeAddr=127.0.0.1 NodeHostname=$host Port=6903 CPUs=8 RealMemory=4000 Gres=gpu:2,shard:8
PartitionName=main Nodes=n1 Default=YES MaxTime=INFINITE State=UP
PartitionName=pair Nodes=n1,n2 MaxTime=INFINITE State=UP
PartitionName=cards Nodes=n1,n3 MaxTime=INFINITE State=UP
PartitionName=spare Nodes=n2 MaxTime=INFINITE State=UP GraceTime=600
PartitionName=urgent Nodes=n2 MaxTime=INFINITE State=UP PriorityTier=2
EOF
export SLURM_CONF=$PWD/slurm.conf

until munge --no-input --socket="$PWD/munge.sock" &>/dev/null; do sleep 0.05; done
slurmctld -D -c &>slurmctld.log &
until (: </dev/tcp/127.0.0.1/6817) 2>/dev/null; do sleep 0.05; done
for node in n1 n2 n3; do slurmd -D -N $node &>slurmd-$node.log & done
until [[ $(sinfo --noheader --format='%D %t') == '3 idle' ]]; do sleep 0.1; done
touch ready
wait
