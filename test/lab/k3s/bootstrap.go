package main

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"
)

const passwdFile = serverDir + "/cred/passwd"

// bootstrapData is what makes a cluster itself: the CAs, the keys and the passwords, by path.
type bootstrapData map[string]bootstrapFile

type bootstrapFile struct {
	Content   []byte
	Timestamp time.Time
}

func readBootstrapData() bootstrapData {
	paths := []string{serviceKey, passwdFile, encryptionFile}
	for _, ca := range authorities {
		paths = append(paths, ca.crt(), ca.key())
	}
	data := bootstrapData{}
	for _, path := range paths {
		if exists(path) {
			data[path] = bootstrapFile{must(os.ReadFile(path)), must(os.Stat(path)).ModTime()}
		}
	}
	return data
}

func (data bootstrapData) write() {
	for path, file := range data {
		writeFile(path, file.Content, 0o600)
		check(os.Chtimes(path, file.Timestamp, file.Timestamp))
	}
}

// reconcile puts the datastore's copy in place of a file that is missing or older, and refuses one that is newer.
func (data bootstrapData) reconcile() {
	for path, onDisk := range readBootstrapData() {
		if stored := data[path]; !bytes.Equal(onDisk.Content, stored.Content) && onDisk.Timestamp.After(stored.Timestamp) {
			fatalf("%s newer than datastore and could cause a cluster outage. "+
				"Remove the file(s) from disk and restart to be recreated from datastore.", path)
		}
	}
	data.write()
}

// writePasswords follows the configured tokens. The datastore's copy stays as the cluster's first start left it.
func (s *server) writePasswords() {
	content := fmt.Sprintf("%s,node,node,k3s:agent\n%s,server,server,k3s:server", s.agentPassword, s.password)
	if readText(passwdFile) != content {
		writeFile(passwdFile, []byte(content+"\n"), 0o600)
	}
	writeTokenFiles(s.password, s.agentPassword)
}

// criticalSettings must be the same on all servers.
func (s *server) criticalSettings() map[string]string {
	settings := map[string]string{
		"cluster-cidr": s.clusterCIDR(), "service-cidr": s.serviceCIDR(),
		"cluster-dns": s.clusterDNS(), "cluster-domain": s.clusterDomain(),
		"flannel-backend": s.or("flannel-backend", "vxlan"), "egress-selector-mode": s.or("egress-selector-mode", "agent"),
		"secrets-encryption-provider": s.or("secrets-encryption-provider", "aescbc"),
		"disable-servicelb":           strconv.FormatBool(slices.Contains(s.list("disable"), "servicelb")),
	}
	for _, name := range []string{
		"disable-cloud-controller", "disable-helm-controller", "disable-network-policy", "secrets-encryption",
		"embedded-registry", "flannel-ipv6-masq", "flannel-external-ip", "supervisor-metrics",
	} {
		settings[name] = strconv.FormatBool(s.enabled(name))
	}
	return settings
}

type bootstrapReply struct {
	Files    bootstrapData
	Settings map[string]string
}

func (s *server) serveBootstrap(*http.Request) (any, error) {
	if exists(sqliteMarker) {
		return nil, statusError{http.StatusBadRequest, "etcd disabled"}
	}
	return bootstrapReply{readBootstrapData(), s.criticalSettings()}, nil
}

// bootstrapFromPeer takes the cluster's CAs from a running server. Unlike an agent, a server that is refused exits.
func (s *server) bootstrapFromPeer() *client {
	if s.secret("token") == "" {
		fatalf("token is required to join a cluster")
	}
	credentials := must(parseToken(s.secret("token")))
	credentials.user = "server"
	peer, _, err := supervisorClient(s.get("server"), credentials)
	if err != nil {
		fatalf("Error: preparing server: failed to bootstrap cluster data: failed to validate token: %v", err)
	}
	var reply bootstrapReply
	if err := peer.get("/v1-k3s/server-bootstrap", &reply); err != nil {
		fatalf("Error: preparing server: failed to bootstrap cluster data: %v", err)
	}
	if own := s.criticalSettings(); !maps.Equal(own, reply.Settings) {
		for name, value := range own {
			if value != reply.Settings[name] {
				warnf("critical configuration mismatched: %s", name)
			}
		}
		fatalf("Error: preparing server: failed to bootstrap cluster data: critical configuration value mismatch between servers")
	}
	reply.Files.write()
	return &peer
}

func (s *server) bootstrapKey() []byte {
	return []byte("/bootstrap/" + sha256Hex([]byte(s.password))[:12])
}

func (s *server) bootstrapCipher() cipher.AEAD {
	key := must(pbkdf2.Key(sha256.New, s.password, s.bootstrapKey(), 4096, 32))
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key))))
}

// storedBootstrapData gives nothing for a new cluster, and fails if the cluster has another token.
func (s *server) storedBootstrapData() (data bootstrapData, err error) {
	var reply struct{ Kvs []struct{ Value []byte } }
	retry(250*time.Millisecond, "Waiting for etcd", func() error {
		return s.etcd.post("/v3/kv/range", object{"key": []byte("/bootstrap/"), "range_end": []byte("/bootstrap0")}, &reply)
	})
	if len(reply.Kvs) == 0 {
		return nil, nil
	}
	plain, err := s.bootstrapCipher().Open(nil, nil, reply.Kvs[0].Value, nil)
	if err != nil {
		return nil, errors.New("bootstrap data already found and encrypted with different token")
	}
	err = json.Unmarshal(plain, &data)
	return data, err
}

// syncBootstrapData stores a new cluster's data, or holds the disk to it. A server that is joining has it from its peer.
func (s *server) syncBootstrapData(isJoining bool) error {
	stored, err := s.storedBootstrapData()
	if err != nil {
		return err
	}
	if stored != nil && !isJoining {
		stored.reconcile()
		s.issueClientCertificates()
	}
	s.writePasswords()
	if stored != nil {
		return nil
	}
	return s.saveBootstrapData(readBootstrapData())
}

func (s *server) saveBootstrapData(data bootstrapData) error {
	sealed := s.bootstrapCipher().Seal(nil, nil, must(json.Marshal(data)), nil)
	return s.etcd.post("/v3/kv/put", object{"key": s.bootstrapKey(), "value": sealed}, nil)
}
