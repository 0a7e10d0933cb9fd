package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
)

const resetFlag = dbDir + "/reset-flag"

// resetCluster makes this server the only member, from its own data or from a snapshot, and takes the CAs from there.
func (s *server) resetCluster() error {
	restorePath := s.get("cluster-reset-restore-path")
	if err := s.checkReset(restorePath); err != nil {
		return err
	}
	s.choosePasswords()
	if restorePath != "" {
		if err := s.restoreSnapshot(restorePath); err != nil {
			return err
		}
	}

	// The certificates that etcd would need are inside it, so for now it serves only this machine, without TLS.
	const plainURL = "http://127.0.0.1:2399"
	etcd := child(etcdBinary, append(s.etcdArguments(), "--force-new-cluster", "--log-level=error",
		"--listen-client-urls="+plainURL, "--advertise-client-urls="+plainURL, "--listen-peer-urls=http://127.0.0.1:2400")...)
	startVital(etcd)
	s.etcd = etcdClient{clientWithTLS(plainURL, nil)}
	data, err := s.storedBootstrapData()
	if err != nil {
		return err
	}
	self := must(s.etcd.members())[0]
	check(s.etcd.post("/v3/cluster/member/update", object{"ID": self.ID, "peerURLs": []string{s.peerURL()}}, nil))
	data.write()
	s.writePasswords()
	writeFile(resetFlag, nil, 0o600)

	stopChildren()
	infof("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now. " +
		"Backup and delete ${datadir}/server/db on each peer etcd server and rejoin the nodes")
	return nil
}

func (s *server) checkReset(restorePath string) error {
	switch {
	case s.get("server") != "":
		return errors.New("cannot perform cluster-reset while server URL is set - remove server from configuration before resetting")
	case exists(resetFlag):
		return fmt.Errorf("Managed etcd cluster membership was previously reset, please remove the cluster-reset flag and "+
			"start k3s normally. If you need to perform another cluster reset, you must first manually delete the file at %s", resetFlag)
	case s.secret("token") == "" && !exists(serverDir+"/token"):
		return fmt.Errorf("%s/token does not exist, please pass --token to complete the restoration", serverDir)
	case restorePath == "" && !hasEtcdData():
		return errors.New("there is no etcd data to reset")
	}
	listener, err := net.Listen("tcp", ":6443") // fails while k3s is running
	if err != nil {
		return err
	}
	return listener.Close()
}

func (s *server) restoreSnapshot(path string) error {
	folder := folderStore{s.config}
	if s.enabled("etcd-s3") {
		downloaded, err := s3Store{s.config}.download(path)
		if err != nil {
			return fmt.Errorf("failed to download snapshot from S3: %w", err)
		}
		check(folder.put(path, downloaded))
		path = folder.path(path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("etcd: snapshot path does not exist: %s", path)
	}
	if strings.HasSuffix(path, ".zip") {
		// The fault of the releases up to v1.36.4: the snapshot folder goes in front of a path that is whole already.
		if content, err = os.ReadFile(folder.path(path)); err != nil {
			return err
		}
		archive := must(zip.NewReader(bytes.NewReader(content), int64(len(content))))
		content = must(io.ReadAll(must(archive.File[0].Open())))
	}
	const unpacked = dbDir + "/restoring"
	writeFile(unpacked, content, 0o600)
	defer os.Remove(unpacked)

	setEtcdDataAside()
	name := s.name + "-" + randomHex(4)
	if err := run(nil, etcdBinary+"utl", "snapshot", "restore", unpacked, "--data-dir="+etcdDir, "--name="+name,
		"--initial-cluster="+name+"="+s.peerURL(), "--initial-advertise-peer-urls="+s.peerURL()); err != nil {
		return err
	}
	writeFile(etcdDir+"/name", []byte(name), 0o600)
	return nil
}
