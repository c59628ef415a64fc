# SPDX-License-Identifier: Apache-2.0
# A network for the net.* tests, inside the private cluster's own namespaces.

# The nodes' host is "localhost". It gains the interface fast0, whose address has the name n1-fast,
# and a name server on its own loopback that is not running. No host is at login's address.
net_up() {
	cluster_up
	printf '%s\n' "10.9.0.1 n1-fast" "10.9.0.2 login" >>"$CLUSTER/hosts"
	echo "nameserver 127.0.0.1" >"$CLUSTER/resolv.conf"
	[ ! -e /etc/resolv.conf ] || with_daemons mount --bind "$CLUSTER/resolv.conf" /etc/resolv.conf
	slurm ip link add fast0 type veth peer name bare0
	slurm ip address add 10.9.0.1/24 dev fast0
	slurm ip link set bare0 up
	slurm ip link set fast0 up
}

# listen tcp|udp PORT: holds a port in the cluster, and answers nothing, until stop_listening.
listen() {
	slurm python3 -c '
import os, socket, sys, time
held = socket.socket(type=socket.SOCK_STREAM if sys.argv[1] == "tcp" else socket.SOCK_DGRAM)
held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
held.bind(("", int(sys.argv[2])))
if sys.argv[1] == "tcp":
    held.listen()
print(os.getpid(), flush=True)
time.sleep(120)' "$@" >listener.pid 3>&- &
	until [ -s listener.pid ]; do
		kill -0 $! || return
		sleep 0.1
	done
}

stop_listening() {
	[ -s listener.pid ] || return 0
	kill "$(cat listener.pid)"
	rm listener.pid
	wait $! || true
}
