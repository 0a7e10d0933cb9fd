package main

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"
)

const (
	kubeletCertificate        pair = agentDir + "/client-kubelet"
	kubeletServingCertificate pair = agentDir + "/serving-kubelet"
	kubeletKubeconfig              = agentDir + "/kubelet.kubeconfig"
	kubeletConfig                  = agentDir + "/etc/kubelet.conf.d/00-k3s-defaults.conf"
	cniConfigDir                   = agentDir + "/etc/cni/net.d"
)

// runNode is the half that servers and agents share. It never returns.
func runNode(c config, apiURL string, credentials nodeCredentials, onRegistered func()) {
	writeFile(agentDir+"/server-ca.crt", credentials.ServerCA, 0o600)
	writeFile(agentDir+"/client-ca.crt", credentials.ClientCA, 0o600)
	kubeletCertificate.save(credentials.Client)
	kubeletServingCertificate.save(credentials.Serving)
	writeKubeconfig(kubeletKubeconfig, 0o600, apiURL, credentials.ServerCA, kubeletCertificate)
	startKubelet(c, credentials)

	api := newClient(apiURL, credentials.ServerCA, kubeletCertificate.load())
	nodePath := nodesPath + "/" + c.nodeName()
	// Labels are added at every start and never removed. Taints count only when the Node is made.
	labels := object{}
	for _, label := range c.list("node-label") {
		key, value, _ := strings.Cut(label, "=")
		labels[key] = value
	}
	retry(250*time.Millisecond, "Waiting for the node to register", func() error {
		return api.patchMetadata(nodePath, object{"labels": labels})
	})
	onRegistered()

	var node struct{ Spec struct{ PodCIDR string } }
	retry(250*time.Millisecond, "Waiting for the node's pod range", func() error {
		if err := api.get(nodePath, &node); err != nil || node.Spec.PodCIDR != "" {
			return err
		}
		return errors.New("not assigned yet")
	})
	if hasServices() {
		startProxy(c, apiURL, credentials)
	}
	if credentials.HasFlannel {
		startPodNetwork(netip.MustParsePrefix(node.Spec.PodCIDR))
	}
	if credentials.HasFlannel && hasServices() {
		keepRoutes(newClient(apiURL, credentials.ServerCA, proxyCertificate.load()), c.nodeName(), credentials.ClusterCIDR)
	}
	select {}
}

func startKubelet(c config, credentials nodeCredentials) {
	writeJSON(kubeletConfig, object{
		"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
		"containerRuntimeEndpoint": "unix://" + containerdSocket,
		"tlsCertFile":              kubeletServingCertificate.crt(), "tlsPrivateKeyFile": kubeletServingCertificate.key(),
		"authentication": object{"x509": object{"clientCAFile": agentDir + "/client-ca.crt"}},
		"clusterDNS":     []string{credentials.ClusterDNS}, "clusterDomain": credentials.ClusterDomain,
		// The guest is a container, with no cgroup controllers, disk or firewall of its own.
		"cgroupsPerQOS": false, "enforceNodeAllocatable": []string{}, "failSwapOn": false,
		"localStorageCapacityIsolation": false, "makeIPTablesUtilChains": false, "imageGCHighThresholdPercent": 100,
		"evictionHard": object{"memory.available": "1Mi"}, "featureGates": object{"KubeletInUserNamespace": true},
	})
	args := []string{
		"--version=" + version, "--config=" + kubeletConfig, "--kubeconfig=" + kubeletKubeconfig,
		"--hostname-override=" + c.nodeName(), "--node-ip=" + c.nodeIP(), "--housekeeping-interval=1m",
		"--node-labels=" + strings.Join(c.list("node-label"), ","),
	}
	if taints := c.list("node-taint"); len(taints) > 0 {
		args = append(args, "--register-with-taints="+strings.Join(taints, ","))
	}
	startVital(child(kubernetesBinary("kubelet"), append(args, c.passedArguments("kubelet-arg")...)...))
}

// startPodNetwork makes cni0 at once. On a real node k3s's bundled pods bring it up within moments.
func startPodNetwork(podRange netip.Prefix) {
	check(os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644))
	if _, err := net.InterfaceByName("cni0"); err != nil {
		check(run(nil, "ip", "link", "add", "cni0", "up", "type", "bridge"))
	}
	check(run(nil, "ip", "address", "replace", netip.PrefixFrom(podRange.Addr().Next(), podRange.Bits()).String(), "dev", "cni0"))
	writeJSON(cniConfigDir+"/10-flannel.conflist", object{
		"cniVersion": "1.0.0", "name": "cbr0",
		"plugins": []object{{
			"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "forceAddress": true, "hairpinMode": true,
			"ipam": object{"type": "host-local", "subnet": podRange.String(), "dataDir": "/run/k3s/cni"},
		}},
	})
}
