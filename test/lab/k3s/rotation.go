package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// ownSupervisor logs in with the token file. A server goes on checking against the token that it started with.
func ownSupervisor() (client, error) {
	credentials, err := parseToken(readText(serverDir + "/token"))
	if err != nil {
		return client{}, err
	}
	supervisor, _, err := supervisorClient(supervisorURL, credentials)
	if err == nil {
		supervisor.http.Timeout = 70 * time.Second
	}
	return supervisor, err
}

func readPut(r *http.Request, request any) error {
	if r.Method != http.MethodPut {
		return statusError{http.StatusMethodNotAllowed, "method not allowed"}
	}
	if err := json.NewDecoder(r.Body).Decode(request); err != nil {
		return statusError{http.StatusBadRequest, err.Error()}
	}
	return nil
}

// serveTokenRotation saves this server's files under the new token, over any CA that waits for a restart.
func (s *server) serveTokenRotation(r *http.Request) (any, error) {
	var request struct{ NewToken string }
	if err := readPut(r, &request); err != nil {
		return nil, err
	}
	next, err := parseToken(request.NewToken)
	if err != nil {
		return nil, err
	}
	if _, err := s.storedBootstrapData(); err != nil {
		return nil, err
	}
	oldKey := s.bootstrapKey()
	s.password = next.password
	s.writePasswords()
	if err := s.saveBootstrapData(readBootstrapData()); err != nil {
		return nil, err
	}
	return nil, s.etcd.post("/v3/kv/deleterange", object{"key": oldKey}, nil)
}

func rotateAuthoritiesCommand(args []string) error {
	c := parseArguments(args)
	if c.get("path") == "" {
		return errors.New("Required flag \"path\" not set")
	}
	given := bootstrapData{}
	for _, ca := range authorities {
		for _, path := range []string{ca.crt(), ca.key()} {
			if content, _ := os.ReadFile(filepath.Join(c.get("path"), strings.TrimPrefix(path, serverDir))); len(content) > 0 {
				given[path] = bootstrapFile{content, time.Now()}
			}
		}
	}
	supervisor, err := ownSupervisor()
	if err == nil {
		err = supervisor.call(http.MethodPut, fmt.Sprintf("/v1-k3s/cert/cacerts?force=%t", c.enabled("force")), given, nil)
	}
	if err != nil {
		return fmt.Errorf("see server log for details: %w", err)
	}
	fmt.Println("certificates saved to datastore")
	return nil
}

// serveAuthorities changes only etcd's record. A file that is not given keeps this server's present content.
func (s *server) serveAuthorities(r *http.Request) (any, error) {
	var given bootstrapData
	if err := readPut(r, &given); err != nil {
		return nil, err
	}
	data := readBootstrapData()
	for path, file := range given {
		data[path] = file
	}
	for _, ca := range authorities {
		if _, isGiven := given[ca.crt()]; isGiven && r.FormValue("force") != "true" {
			if err := validateAuthority(ca, data); err != nil {
				return nil, fmt.Errorf("failed to validate new CA certificates and keys: %w", err)
			}
		}
	}
	return nil, s.saveBootstrapData(data)
}

func validateAuthority(ca pair, data bootstrapData) error {
	bundle := data[ca.crt()].Content
	if _, rest := pem.Decode(bundle); !strings.Contains(string(rest), "BEGIN") {
		return errors.New("new CA bundle contains only a single certificate but should include root or intermediate CA certificates")
	}
	next, err := tls.X509KeyPair(bundle, data[ca.key()].Content)
	if err == nil {
		_, err = next.Leaf.Verify(x509.VerifyOptions{Roots: certificatePool(ca.certificatePEM()), Intermediates: certificatePool(bundle)})
	}
	return err
}
