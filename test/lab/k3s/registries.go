package main

import (
	"bytes"
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/yaml.v2"
)

const hostsDir = agentDir + "/etc/containerd/certs.d"

type registries struct {
	Mirrors map[string]struct {
		Endpoint []string
		Rewrite  map[string]string
	}
	Configs map[string]struct {
		Auth map[string]string
		TLS  struct {
			CAFile   string `yaml:"ca_file"`
			CertFile string `yaml:"cert_file"`
			KeyFile  string `yaml:"key_file"`
			Insecure bool   `yaml:"insecure_skip_verify"`
		}
	}
}

func readRegistries(path string) (r registries, err error) {
	err = yaml.Unmarshal([]byte(readText(path)), &r)
	return r, err
}

func (r registries) logins() object {
	logins := object{}
	for host, settings := range r.Configs {
		if settings.Auth != nil {
			logins[host] = object{"auth": settings.Auth}
		}
	}
	return logins
}

func (r registries) writeHosts() {
	check(os.RemoveAll(hostsDir))
	for registry := range r.Configs {
		r.writeHostsFile(registry)
	}
	for registry := range r.Mirrors {
		r.writeHostsFile(registry)
	}
}

func (r registries) writeHostsFile(registry string) {
	upstream, dir := r.hostSettings(registry), registry
	switch registry {
	case "*":
		dir = "_default"
	case "docker.io":
		upstream["server"] = "https://registry-1.docker.io/v2"
	default:
		upstream["server"] = "https://" + registry + "/v2"
	}
	content := must(toml.Marshal(upstream))
	// One table at a time, because containerd tries the mirrors in the order of the file.
	for _, endpoint := range r.Mirrors[registry].Endpoint {
		if !strings.Contains(endpoint, "://") {
			endpoint = "https://" + endpoint
		}
		mirror := must(url.Parse(endpoint))
		mirror.Path = cmp.Or(strings.TrimSuffix(mirror.Path, "/"), "/v2")
		settings := r.hostSettings(mirror.Host)
		if rewrite := r.Mirrors[registry].Rewrite; rewrite != nil {
			settings["rewrite"] = rewrite
		}
		table := must(toml.Marshal(object{"host": object{mirror.String(): settings}}))
		content = append(content, bytes.TrimPrefix(table, []byte("[host]"))...)
	}
	writeFile(filepath.Join(hostsDir, dir, "hosts.toml"), content, 0o600)
}

func (r registries) hostSettings(host string) object {
	settings, tls := object{"capabilities": []string{"pull", "resolve"}}, r.Configs[host].TLS
	if tls.CAFile != "" {
		settings["ca"] = []string{tls.CAFile}
	}
	if tls.CertFile != "" {
		settings["client"] = [][]string{{tls.CertFile, tls.KeyFile}}
	}
	if tls.Insecure {
		settings["skip_verify"] = true
	}
	return settings
}
