package main

import (
	"crypto/rand"
	"encoding/json"
)

const encryptionFile = serverDir + "/cred/encryption-config.json"

// ensureEncryptionKey makes the key that then travels with the bootstrap data.
func (s *server) ensureEncryptionKey() {
	if !s.enabled("secrets-encryption") || exists(encryptionFile) {
		return
	}
	secret := make([]byte, 32)
	must(rand.Read(secret))
	providers := []object{{"aescbc": object{"keys": []object{{"name": "aescbckey", "secret": secret}}}}, {"identity": object{}}}
	writeFile(encryptionFile, must(json.Marshal(object{
		"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
		"resources": []object{{"resources": []string{"secrets"}, "providers": providers}},
	})), 0o600)
}

// Without the flag, a key that the cluster has is not used, and no encrypted Secret can be read.
func (s *server) encryptionArguments() []string {
	if !s.enabled("secrets-encryption") {
		return nil
	}
	return []string{"--encryption-provider-config=" + encryptionFile}
}
