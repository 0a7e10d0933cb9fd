package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// What k3s brings along for pods. It costs every guest processor time, so it runs only in a lab that has the part.
const (
	helmController      = "/opt/lab-parts/helm/helm-controller"
	traefikPart         = "/opt/lab-parts/traefik"
	backupPart          = "/opt/lab-parts/backup"
	proxyCertificate    = pair(agentDir + "/client-kube-proxy")
	proxyKubeconfig     = agentDir + "/kubeproxy.kubeconfig"
	defaultHelmJobImage = "rancher/klipper-helm:v0.13.3-build20260727"
)

var serviceControllers = []string{"endpoint", "endpointslice", "attachdetach"}

//go:embed bundled
var bundled embed.FS

func hasServices() bool { return exists(helmController) }

// startBundled writes the manifests at every start, as k3s does. deployManifests drops those under `disable`.
func (s *server) startBundled() {
	names := []string{"coredns.yaml"}
	if exists(traefikPart) {
		names = append(names, "traefik.yaml")
		writeFile(manifestsDir+"/traefik-crd.yaml", traefikDefinitions(), 0o600)
	}
	if exists(backupPart) {
		names = append(names, "local-storage.yaml")
	}
	values := strings.NewReplacer("CLUSTER_DNS", s.clusterDNS(), "CLUSTER_DOMAIN", s.clusterDomain())
	for _, name := range names {
		writeFile(manifestsDir+"/"+name, []byte(values.Replace(string(must(bundled.ReadFile("bundled/"+name))))), 0o600)
	}
	if !slices.Contains(s.list("disable"), "servicelb") {
		go s.holdLoadBalancers()
	}
	if !s.enabled("disable-helm-controller") {
		check(os.Setenv("CATTLE_ELECTION_LEASE_DURATION", "15s"))
		check(os.Setenv("CATTLE_ELECTION_RENEW_DEADLINE", "10s"))
		startElected(helmController, "--kubeconfig="+internalKubeconfig, "--default-job-image="+defaultHelmJobImage)
	}
}

// Traefik watches all of its kinds, or none. These have no schema.
func traefikDefinitions() (documents []byte) {
	for _, kind := range strings.Fields("IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP " +
		"ServersTransport ServersTransportTCP TLSOption TLSStore TraefikService") {
		plural := strings.ToLower(kind) + "s"
		schema := object{"openAPIV3Schema": object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
		documents = fmt.Appendf(documents, "---\n%s\n", must(json.Marshal(object{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": object{"name": plural + ".traefik.io"},
			"spec": object{
				"group": "traefik.io", "scope": "Namespaced", "names": object{"kind": kind, "plural": plural},
				"versions": []object{{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}},
			},
		})))
	}
	return documents
}

// holdLoadBalancers is all that there is of ServiceLB: the finalizer, which only a running controller takes away.
func (s *server) holdLoadBalancers() {
	const finalizer = "service.kubernetes.io/load-balancer-cleanup"
	for range time.Tick(2 * time.Second) {
		services, _ := s.api.listMetadata("/api/v1/services?fieldSelector=spec.type=LoadBalancer") // the next round tries again
		for _, service := range services {
			path := "/api/v1/namespaces/" + service.Namespace + "/services/" + service.Name
			if i := slices.Index(service.Finalizers, finalizer); i < 0 && service.DeletionTimestamp == "" {
				_ = s.api.patchMetadata(path, object{"finalizers": append(service.Finalizers, finalizer)})
			} else if i >= 0 && service.DeletionTimestamp != "" {
				_ = s.api.patchMetadata(path, object{"finalizers": slices.Delete(service.Finalizers, i, i+1)})
			}
		}
	}
}

func startProxy(c config, apiURL string, credentials nodeCredentials) {
	proxyCertificate.save(credentials.Proxy)
	writeKubeconfig(proxyKubeconfig, 0o600, apiURL, credentials.ServerCA, proxyCertificate)
	// The connection table is the host's to size, and without br_netfilter a reply on the bridge would skip the NAT.
	startVital(child(kubernetesBinary("kube-proxy"), "--kubeconfig="+proxyKubeconfig, "--hostname-override="+c.nodeName(),
		"--conntrack-max-per-core=0", "--masquerade-all", "--oom-score-adj=0"))
}

// keepRoutes does what flannel's host-gw backend does.
func keepRoutes(api client, name, pods string) {
	rule := []string{"POSTROUTING", "--table", "nat", "--source", pods, "!", "--destination", pods, "--jump", "MASQUERADE"}
	if run(nil, "iptables", append([]string{"--wait", "--check"}, rule...)...) != nil {
		check(run(nil, "iptables", append([]string{"--wait", "--append"}, rule...)...))
	}
	type address struct{ Type, Address string }
	routes := map[string]string{}
	for ; ; time.Sleep(2 * time.Second) {
		var nodes struct {
			Items []struct {
				Metadata metadata
				Spec     struct{ PodCIDR netip.Prefix }
				Status   struct{ Addresses []address }
			}
		}
		_ = api.get(nodesPath+"?resourceVersion=0", &nodes) // the next round tries again
		for _, node := range nodes.Items {
			i := slices.IndexFunc(node.Status.Addresses, func(a address) bool { return a.Type == "InternalIP" })
			if i < 0 || node.Metadata.Name == name || !node.Spec.PodCIDR.IsValid() {
				continue
			}
			podRange, via := node.Spec.PodCIDR.String(), node.Status.Addresses[i].Address
			if routes[podRange] != via && run(nil, "ip", "route", "replace", podRange, "via", via) == nil {
				routes[podRange] = via
			}
		}
	}
}
