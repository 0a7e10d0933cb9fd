package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	secretsPath          = "/api/v1/namespaces/kube-system/secrets"
	nodePasswordSuffix   = ".node-password.k3s"
	nodePasswordType     = "k3s.cattle.io/node-password"
	nodePasswordLocation = "/etc/rancher/node/password"
)

// nodeCredentials is all that a server gives a node that it admits.
type nodeCredentials struct {
	ServerCA, ClientCA                     []byte
	Client, Serving, Proxy                 keyPair
	ClusterDNS, ClusterDomain, ClusterCIDR string
	HasFlannel                             bool
}

func nodePassword() string {
	if !exists(nodePasswordLocation) {
		writeFile(nodePasswordLocation, []byte(randomHex(16)+"\n"), 0o600)
	}
	return readText(nodePasswordLocation)
}

func (s *server) serveNodeCredentials(r *http.Request) (any, error) {
	if !s.ready.Load() {
		return nil, errNotReady
	}
	name := r.Header.Get("K3s-Node-Name")
	if err := s.verifyNodePassword(name, r.Header.Get("K3s-Node-Password")); err != nil {
		return nil, err
	}
	return s.nodeCredentials(name, r.Header.Get("K3s-Node-Ip")), nil
}

func (s *server) nodeCredentials(name, address string) nodeCredentials {
	return nodeCredentials{
		ServerCA: serverCA.certificatePEM(), ClientCA: clientCA.certificatePEM(),
		Client:     clientCA.issue(identity("system:node:"+name, "system:nodes")),
		Serving:    serverCA.issue(identity(name), name, address, "localhost", "127.0.0.1"),
		Proxy:      clientCA.issue(identity("system:kube-proxy")),
		ClusterDNS: s.clusterDNS(), ClusterDomain: s.clusterDomain(), ClusterCIDR: s.clusterCIDR(),
		HasFlannel: s.get("flannel-backend") != "none",
	}
}

// verifyNodePassword gives a name to the first machine that asks for it.
func (s *server) verifyNodePassword(name, password string) error {
	hash := sha256Hex([]byte(password))
	var secret struct{ Data struct{ Hash []byte } }
	err := s.api.get(secretsPath+"/"+name+nodePasswordSuffix, &secret)
	if hasStatus(err, http.StatusNotFound) {
		return s.api.post(secretsPath, object{
			"metadata": object{"name": name + nodePasswordSuffix}, "type": nodePasswordType, "immutable": true,
			"data": object{"hash": []byte(hash)},
		}, nil)
	}
	if err == nil && string(secret.Data.Hash) != hash {
		return statusError{http.StatusForbidden, fmt.Sprintf("unable to verify password for node %s: hash does not match", name)}
	}
	return err
}

// reconcileNodePasswords makes each Node the owner of its Secret, so that both go together.
func (s *server) reconcileNodePasswords(nodes []metadata) error {
	secrets, err := s.api.listMetadata(secretsPath + "?resourceVersion=0&fieldSelector=type=" + nodePasswordType)
	for _, secret := range secrets {
		if len(secret.OwnerReferences) > 0 {
			continue
		}
		path := secretsPath + "/" + secret.Name
		if i := slices.IndexFunc(nodes, func(node metadata) bool { return node.Name+nodePasswordSuffix == secret.Name }); i >= 0 {
			owner := object{"apiVersion": "v1", "kind": "Node", "name": nodes[i].Name, "uid": nodes[i].UID}
			err = errors.Join(err, s.api.patchMetadata(path, object{"ownerReferences": []object{owner}}))
		} else if time.Since(secret.CreationTimestamp) > 10*time.Minute {
			err = errors.Join(err, s.api.call(http.MethodDelete, path, nil, nil))
		}
	}
	return err
}
