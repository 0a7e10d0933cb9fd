// A double of the k3s binary. It keeps k3s's files, ports, tokens and refusals, and runs the real etcd, Kubernetes
// and containerd as child processes. README.md lists what it leaves out.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Set by the linker. The two flag lists are comma-separated.
var version, serverFlags, agentFlags string

const (
	labDir          = "/opt/lab"
	configDir       = "/etc/rancher/k3s"
	adminKubeconfig = configDir + "/k3s.yaml"
	serverDir       = "/var/lib/rancher/k3s/server"
	agentDir        = "/var/lib/rancher/k3s/agent"
)

func main() {
	if filepath.Base(os.Args[0]) == "kubectl" {
		execKubectl(os.Args[1:])
	}
	if len(os.Args) < 2 {
		fatalf("usage: k3s server|agent|kubectl|etcd-snapshot|certificate|secrets-encrypt|--version")
	}
	switch command, args := os.Args[1], os.Args[2:]; command {
	case "--version", "-v":
		fmt.Printf("k3s version %s (00000000)\ngo version %s\n", version, runtime.Version())
	case "server":
		runServer(must(loadConfig(args, strings.Split(serverFlags, ","))))
	case "agent":
		runAgent(must(loadConfig(args, strings.Split(agentFlags, ","))))
	case "kubectl":
		execKubectl(args)
	case "etcd-snapshot":
		check(snapshotCommand(args))
	case "certificate":
		check(certificateCommand(args))
	case "secrets-encrypt":
		check(encryptionCommand(args))
	default:
		fatalf("No help topic for '%s'", command)
	}
}

func kubernetesBinary(name string) string {
	release, _, _ := strings.Cut(strings.TrimPrefix(version, "v"), "+")
	return filepath.Join(labDir, release, "bin", name)
}

func execKubectl(args []string) {
	if _, set := os.LookupEnv("KUBECONFIG"); !set && exists(adminKubeconfig) {
		check(os.Setenv("KUBECONFIG", adminKubeconfig))
	}
	check(syscall.Exec(kubernetesBinary("kubectl"), append([]string{"kubectl"}, args...), os.Environ()))
}
