package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	dbDir      = serverDir + "/db"
	etcdDir    = dbDir + "/etcd"
	tombstone  = etcdDir + "/tombstone"
	etcdURL    = "https://127.0.0.1:2379"
	etcdBinary = labDir + "/etcd/bin/etcd"

	etcdClientCertificate pair = tlsDir + "/etcd/client"
	etcdServerCertificate pair = tlsDir + "/etcd/server-client"
	etcdPeerCertificate   pair = tlsDir + "/etcd/peer-server-client"
)

type etcdClient struct{ client }

func localEtcd() etcdClient {
	return etcdClient{newClient(etcdURL, etcdServerCA.certificatePEM(), etcdClientCertificate.load())}
}

func hasEtcdData() bool { return exists(etcdDir + "/member/wal") }

func (s *server) peerURL() string { return "https://" + s.address + ":2380" }

// memberName is the node's name and a random suffix that lasts as long as the data does.
func (s *server) memberName() string {
	if !exists(etcdDir + "/name") {
		check(os.MkdirAll(etcdDir, 0o700))
		writeFile(etcdDir+"/name", []byte(s.name+"-"+randomHex(4)), 0o600)
	}
	return readText(etcdDir + "/name")
}

func (s *server) etcdArguments() []string {
	return []string{
		"--name=" + s.memberName(), "--data-dir=" + etcdDir, "--initial-advertise-peer-urls=" + s.peerURL(),
		"--heartbeat-interval=300", "--election-timeout=3000", "--unsafe-no-fsync", "--log-level=warn",
		"--warning-apply-duration=5s", "--warning-unary-request-duration=5s",
	}
}

// startEtcd returns once this server votes. With a peer it joins that cluster; with no peer and no data it starts one.
func (s *server) startEtcd(peer *client) {
	cluster, state := s.memberName()+"="+s.peerURL(), "new"
	if peer != nil {
		cluster, state = s.joinMembers(*peer), "existing"
	} else if !hasEtcdData() {
		infof("Starting etcd for new cluster, cluster-reset=false")
	}
	args := append(s.etcdArguments(),
		"--initial-cluster="+cluster, "--initial-cluster-state="+state, "--listen-peer-urls="+s.peerURL(),
		"--listen-client-urls="+etcdURL+",https://"+s.address+":2379", "--advertise-client-urls=https://"+s.address+":2379",
		"--client-cert-auth", "--trusted-ca-file="+etcdServerCA.crt(),
		"--cert-file="+etcdServerCertificate.crt(), "--key-file="+etcdServerCertificate.key(),
		"--peer-client-cert-auth", "--peer-trusted-ca-file="+etcdPeerCA.crt(),
		"--peer-cert-file="+etcdPeerCertificate.crt(), "--peer-key-file="+etcdPeerCertificate.key(),
	)
	if peer != nil {
		receiveFirstSnapshot(args)
	}
	etcd := child(etcdBinary, args...)
	etcd.Stderr = removalWatcher{}
	start(etcd, func(err error) {
		// A removed server stays up, useless, and joins again as a new member at its next start.
		if !exists(tombstone) {
			exitUnlessStopping("etcd exited: %v", err)
		}
	})
	retry(200*time.Millisecond, "Failed to test etcd connection", s.checkMembership)
}

// receiveFirstSnapshot only saves time. A new member announces itself while the leader's snapshot resets its
// connections, and waits 11 s before it tries again. One that is started afresh tries at once.
func receiveFirstSnapshot(args []string) {
	etcd, ended := child(etcdBinary, args...), make(chan error, 1)
	start(etcd, func(err error) { ended <- err })
	found := func(pattern string) bool { return must(filepath.Glob(etcdDir+"/member/snap/"+pattern)) != nil }
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if found("*.snap") && !found("*.snap.db") {
			break
		}
	}
	time.Sleep(300 * time.Millisecond)
	_ = etcd.Process.Kill()
	<-ended
}

// removalWatcher passes etcd's log on. It is the only place where etcd says why it stops.
type removalWatcher struct{}

func (removalWatcher) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte("the member has been permanently removed from the cluster")) {
		writeFile(tombstone, nil, 0o600)
		infof("This node has been removed from the cluster - please restart k3s to rejoin the cluster")
	}
	return os.Stderr.Write(text)
}

func discardRemovedMember() {
	if exists(tombstone) {
		infof("tombstone file has been detected, removing data dir to rejoin the cluster")
		setEtcdDataAside()
	}
}

func setEtcdDataAside() {
	if exists(etcdDir) {
		check(os.Rename(etcdDir, fmt.Sprintf("%s-old-%d", etcdDir, time.Now().Unix())))
	}
}
