package main

import (
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"
)

const (
	containerdSocket = "/run/k3s/containerd/containerd.sock"
	containerdRoot   = "/var/lib/containerd" // a tmpfs in every guest
	containerdConfig = agentDir + "/etc/containerd/config.toml"
)

func startContainerd(c config) {
	registries := must(readRegistries(c.or("private-registry", configDir+"/registries.yaml")))
	registries.writeHosts()
	writeFile(containerdConfig, must(toml.Marshal(object{
		"version": 2, "root": containerdRoot, "state": filepath.Dir(containerdSocket), "grpc": object{"address": containerdSocket},
		"plugins": object{"io.containerd.grpc.v1.cri": object{
			"sandbox_image": "docker.io/lab/pause:1", "disable_cgroup": true, "disable_apparmor": true, "restrict_oom_score_adj": true,
			"cni":      object{"bin_dir": labDir + "/cni/bin", "conf_dir": cniConfigDir},
			"registry": object{"config_path": hostsDir, "configs": registries.logins()},
			"containerd": object{"snapshotter": "native", "runtimes": object{"runc": object{
				"runtime_type": "io.containerd.runc.v2", "options": object{"NoNewKeyring": true},
			}}},
		}},
	})), 0o600)

	containerd := child("containerd", "--config", containerdConfig)
	check(os.MkdirAll(agentDir+"/containerd", 0o700))
	containerd.Stderr = must(os.Create(agentDir + "/containerd/containerd.log"))
	startVital(containerd)
	retry(100*time.Millisecond, "Waiting for containerd startup", func() error {
		connection, err := net.Dial("unix", containerdSocket)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	for _, dir := range []string{labDir, agentDir} {
		for _, archive := range must(filepath.Glob(dir + "/images/*.tar")) {
			check(run(nil, "ctr", "--address", containerdSocket, "--namespace", "k8s.io", "images", "import", "--snapshotter", "native", archive))
		}
	}
}
