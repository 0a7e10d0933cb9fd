#!/usr/bin/env bash
# libvirt and QEMU as bare programs. The services, users and default network are in libvirt-daemon-system, which is
# left out: the lab makes its own, inside its namespaces.
exec "$(dirname "$0")/host.sh" libvirt-clients libvirt-daemon libvirt-daemon-driver-qemu qemu-system-x86 qemu-utils xorriso
