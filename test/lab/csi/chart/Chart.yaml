apiVersion: v2
name: proxmox-csi-plugin
description: Runs the double, and reads the values that the plugin's chart 0.5.9 reads.
version: 1.0.0
