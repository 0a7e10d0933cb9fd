package main

import (
	"fmt"
	"net/http"
	"net/url"
	"time"
)

func runAgent(c config) {
	exitOnSignal()
	infof("Starting k3s agent %s (00000000)", version)
	if c.secret("token") == "" {
		fatalf("--token is required")
	}
	if c.get("server") == "" {
		fatalf("--server is required")
	}
	serverURL := must(url.Parse(c.get("server")))
	if serverURL.Scheme != "https" {
		fatalf("only https:// URLs are supported, invalid scheme: %s", serverURL)
	}
	balancer := startLoadBalancer(serverURL)
	credentials := join(c)
	startContainerd(c)
	runNode(c, loadBalancerURL, credentials, func() {
		go balancer.learnServers(newClient(loadBalancerURL, credentials.ServerCA, kubeletCertificate.load()))
		infof("k3s agent is up and running")
		notifySystemd()
	})
}

// join waits without limit, whatever the reason for a refusal.
func join(c config) (credentials nodeCredentials) {
	var supervisor client
	retry(2*time.Second, "Failed to validate connection to cluster at "+c.get("server"), func() error {
		login, err := parseToken(c.secret("token"))
		if err == nil {
			login.user = "node" // whatever the token says
			supervisor, _, err = supervisorClient(loadBalancerURL, login)
		}
		return err
	})
	supervisor.header.Set("K3s-Node-Name", c.nodeName())
	supervisor.header.Set("K3s-Node-Ip", c.nodeIP())
	supervisor.header.Set("K3s-Node-Password", nodePassword())
	retry(2*time.Second, "Waiting to retrieve agent configuration; server is not ready", func() error {
		err := supervisor.get("/v1-k3s/config", &credentials)
		if hasStatus(err, http.StatusForbidden) {
			return fmt.Errorf("Node password rejected, duplicate hostname or contents of '%s' may not match server node-passwd "+
				"entry, try enabling a unique node name with the --with-node-id flag", nodePasswordLocation)
		}
		if err != nil {
			return fmt.Errorf("failed to retrieve configuration from server: %w", err)
		}
		return nil
	})
	return credentials
}
