apiVersion: v2
name: network
description: A pod network for one node. As with Cilium, no node is Ready before its pod has run there.
version: 1.0.0
