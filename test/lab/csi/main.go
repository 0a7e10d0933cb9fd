// A double of the Proxmox CSI plugin 0.19.1 and of its provisioner and attacher. It makes the plugin's Proxmox calls
// with the login in its config. A disk is a folder here, so nothing is formatted or resized, and a VM is found by its
// name alone.
package main

import (
	"log"
	"os"
)

const (
	driver      = "csi.proxmox.sinextra.dev"
	regionLabel = "topology.kubernetes.io/region"
	zoneLabel   = "topology.kubernetes.io/zone"
)

type object = map[string]any

func main() {
	if os.Args[1] == "node" {
		serveNode(os.Getenv("NODE_NAME"), os.Args[2])
	} else {
		runController()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
