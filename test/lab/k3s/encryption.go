package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	encryptionFile = serverDir + "/cred/encryption-config.json"
	hashAnnotation = "k3s.io/encryption-config-hash"
)

type encryptionKey struct {
	Name   string `json:"name"`
	Secret []byte `json:"secret"`
}

func newEncryptionKey(name string) encryptionKey {
	secret := make([]byte, 32)
	must(rand.Read(secret))
	return encryptionKey{name, secret}
}

// The first key writes. With none, Secrets stay in clear.
func writeEncryptionKeys(keys ...encryptionKey) {
	providers := []object{{"identity": object{}}}
	if len(keys) > 0 {
		providers = slices.Insert(providers, 0, object{"aescbc": object{"keys": keys}})
	}
	writeFile(encryptionFile, must(json.Marshal(object{
		"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
		"resources": []object{{"resources": []string{"secrets"}, "providers": providers}},
	})), 0o600)
}

func encryptionKeys() []encryptionKey {
	var config struct {
		Resources []struct {
			Providers []struct {
				Aescbc struct{ Keys []encryptionKey }
			}
		}
	}
	check(json.Unmarshal(must(os.ReadFile(encryptionFile)), &config))
	return config.Resources[0].Providers[0].Aescbc.Keys
}

// ensureEncryptionKey makes the key that then travels with the bootstrap data.
func (s *server) ensureEncryptionKey() {
	if s.enabled("secrets-encryption") && !exists(encryptionFile) {
		writeEncryptionKeys(newEncryptionKey("aescbckey"))
	}
}

// Without the flag, a key that the cluster has is not used, and no encrypted Secret can be read.
func (s *server) encryptionArguments() []string {
	if !s.enabled("secrets-encryption") {
		return nil
	}
	return []string{"--encryption-provider-config=" + encryptionFile, "--encryption-provider-config-automatic-reload=true"}
}

// Each server says on its Node which keys it runs with.
func (s *server) announceEncryption(stage string) error {
	if !s.enabled("secrets-encryption") {
		return nil
	}
	hash := stage + "-" + sha256Hex(must(os.ReadFile(encryptionFile)))
	return s.api.patchMetadata(nodesPath+"/"+s.name, object{"annotations": object{hashAnnotation: hash}})
}

// The stage travels with the keys.
func storedEncryptionStage() string {
	if exists(encryptionFile) && slices.ContainsFunc(encryptionKeys(), func(key encryptionKey) bool { return key.Name != "aescbckey" }) {
		return "reencrypt_finished"
	}
	return "start"
}

// encryptionStage gives this server's, and an error unless all servers agree.
func (s *server) encryptionStage() (stage string, err error) {
	nodes, err := s.api.listMetadata(nodesPath + "?labelSelector=node-role.kubernetes.io/control-plane")
	for _, node := range nodes {
		hash := node.Annotations[hashAnnotation]
		if hash == "" {
			err = fmt.Errorf("missing annotation on node %s", node.Name)
		} else if hash != nodes[0].Annotations[hashAnnotation] {
			err = fmt.Errorf("hash does not match between %s and %s", nodes[0].Name, node.Name)
		}
		if node.Name == s.name {
			stage, _, _ = strings.Cut(hash, "-")
		}
	}
	return stage, err
}

func (s *server) serveEncryptionStatus(*http.Request) (any, error) {
	status := object{"stage": "", "activekey": ""}
	if exists(encryptionFile) {
		stage, err := s.encryptionStage()
		status["stage"], status["hashmatch"] = stage, err == nil
		if keys := encryptionKeys(); len(keys) > 0 {
			status["activekey"] = "AES-CBC " + keys[0].Name
		}
	}
	return status, nil
}

func (s *server) serveEncryptionChange(r *http.Request) (any, error) {
	var request struct{ Command string }
	if err := readPut(r, &request); err != nil {
		return nil, err
	}
	if request.Command == "rotate-keys" {
		return nil, s.rotateEncryptionKeys()
	}
	if exists(encryptionFile) {
		return nil, nil
	}
	if !slices.Contains(enablesLate, version) {
		return nil, fmt.Errorf("open %s: no such file or directory", encryptionFile)
	}
	writeEncryptionKeys()
	return nil, s.saveBootstrapData(readBootstrapData())
}

// Of the lab's releases, those that can turn encryption on in a cluster that was born without.
var enablesLate = []string{"v1.34.6+k3s1"}

func (s *server) rotateEncryptionKeys() error {
	stage, err := s.encryptionStage()
	if err != nil {
		return err
	}
	if stage != "start" && stage != "reencrypt_finished" {
		return fmt.Errorf("incorrect stage: %s found on node %s", stage, s.name)
	}
	check(s.announceEncryption("reencrypt_active"))
	key, reloads := newEncryptionKey("aescbckey-"+time.Now().Format(time.RFC3339)), s.encryptionReloads()
	writeEncryptionKeys(slices.Insert(encryptionKeys(), 0, key)...)
	retry(time.Second, "Waiting for the API server to load the new key", func() error {
		if s.encryptionReloads() == reloads {
			return errors.New("not yet")
		}
		return nil
	})
	var secrets struct{ Items []json.RawMessage }
	check(s.api.get("/api/v1/secrets", &secrets))
	for _, secret := range secrets.Items {
		var named struct {
			Metadata struct{ Name, Namespace string }
		}
		check(json.Unmarshal(secret, &named))
		path := "/api/v1/namespaces/" + named.Metadata.Namespace + "/secrets/" + named.Metadata.Name
		if _, err := s.api.send(http.MethodPut, path, secret); err != nil && !hasStatus(err, http.StatusConflict) && !hasStatus(err, http.StatusNotFound) {
			return err
		}
	}
	writeEncryptionKeys(key)
	check(s.announceEncryption("reencrypt_finished"))
	return s.saveBootstrapData(readBootstrapData())
}

func (s *server) encryptionReloads() string {
	metrics, _ := s.api.send(http.MethodGet, "/metrics", nil)
	for line := range strings.Lines(string(metrics)) {
		if strings.HasPrefix(line, "apiserver_encryption_config_controller_automatic_reloads_total{") && strings.Contains(line, "success") {
			return line
		}
	}
	return ""
}

func encryptionCommand(args []string) error {
	if len(args) == 0 || !slices.Contains([]string{"status", "enable", "rotate-keys"}, args[0]) {
		return errors.New("usage: k3s secrets-encrypt status --output json|enable|rotate-keys")
	}
	supervisor, err := ownSupervisor()
	if err != nil {
		return err
	}
	if args[0] != "status" {
		return supervisor.call(http.MethodPut, "/v1-k3s/encrypt/config", object{"command": args[0]}, nil)
	}
	var status object
	if err := supervisor.get("/v1-k3s/encrypt/status", &status); err != nil {
		return err
	}
	fmt.Println(string(must(json.MarshalIndent(status, "", "\t"))))
	return nil
}
