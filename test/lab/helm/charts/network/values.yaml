# Where the container runtime looks for its CNI config.
folder: /etc/cni/net.d
