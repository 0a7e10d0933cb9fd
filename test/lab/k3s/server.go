package main

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	supervisorURL = "https://127.0.0.1:6443"
	apiServerURL  = "https://127.0.0.1:6444"
	// Without cluster-init or server, k3s uses SQLite. Here etcd stands in, and this file withholds what SQLite lacks.
	sqliteMarker = dbDir + "/state.db"
)

type server struct {
	config
	name, address           string
	password, agentPassword string
	etcd                    etcdClient
	api                     client
	ready                   atomic.Bool
	clientRoots             atomic.Pointer[x509.CertPool]
}

func runServer(c config) {
	exitOnSignal()
	infof("Starting k3s %s (00000000)", version)
	check(os.MkdirAll(serverDir, 0o700))
	s := &server{config: c, name: c.nodeName(), address: c.nodeIP()}
	if c.enabled("cluster-reset") {
		check(s.resetCluster())
		return
	}
	check(os.RemoveAll(resetFlag))
	discardRemovedMember()

	var peer *client
	if c.get("server") != "" && !hasEtcdData() {
		peer = s.bootstrapFromPeer()
	}
	s.choosePasswords()
	s.chooseDatastore()
	ensureAuthorities()
	s.ensureEncryptionKey()
	s.issueCertificates()
	s.etcd = localEtcd()
	s.startSupervisor()

	s.startEtcd(peer)
	check(s.syncBootstrapData(peer != nil))
	s.api = newClient(apiServerURL, serverCA.certificatePEM(), adminCertificate.load())
	s.clientRoots.Store(certificatePool(clientCA.certificatePEM()))
	mode := os.FileMode(must(strconv.ParseUint(c.or("write-kubeconfig-mode", "0600"), 8, 32)))
	writeKubeconfig(c.or("write-kubeconfig", adminKubeconfig), mode, supervisorURL, serverCA.certificatePEM(), adminCertificate)
	s.scheduleSnapshots()

	s.startAPIServer()
	hasAgent := !c.enabled("disable-agent")
	if hasAgent {
		startContainerd(c)
	}
	retry(250*time.Millisecond, "Waiting for API server to become available", func() error { return s.api.get("/readyz", nil) })
	s.ready.Store(true)
	s.startControllers()
	go s.deployManifests()
	go s.reconcileNodes()
	infof("k3s is up and running")
	notifySystemd()
	if !hasAgent {
		select {}
	}
	go s.registerOwnNode()
	runNode(c, supervisorURL, s.nodeCredentials(s.name, s.address), func() {})
}

func (s *server) choosePasswords() {
	s.password = must(parseToken(cmp.Or(s.secret("token"), readText(serverDir+"/token"), randomHex(16)))).password
	s.agentPassword = s.password
	if text := s.secret("agent-token"); text != "" {
		agentToken := must(parseToken(text))
		if agentToken.user != "" && agentToken.user != "node" {
			fatalf("invalid agent token: its user must be node, not %s", agentToken.user)
		}
		s.agentPassword = agentToken.password
	}
}

func (s *server) chooseDatastore() {
	if s.enabled("cluster-init") || s.get("server") != "" {
		check(os.RemoveAll(sqliteMarker))
	} else if !hasEtcdData() {
		writeFile(sqliteMarker, nil, 0o600)
	}
}

func (s *server) clusterCIDR() string   { return s.or("cluster-cidr", "10.42.0.0/16") }
func (s *server) serviceCIDR() string   { return s.or("service-cidr", "10.43.0.0/16") }
func (s *server) clusterDomain() string { return s.or("cluster-domain", "cluster.local") }
func (s *server) clusterDNS() string    { return s.or("cluster-dns", s.serviceAddress(10)) }

func (s *server) serviceAddress(index int) string {
	first, _, _ := strings.Cut(s.serviceCIDR(), ",")
	prefix, err := netip.ParsePrefix(first)
	if err != nil {
		check(fmt.Errorf("invalid service-cidr %s: %w", first, err))
	}
	address := prefix.Masked().Addr()
	for range index {
		address = address.Next()
	}
	return address.String()
}
