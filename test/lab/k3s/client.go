package main

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// client speaks JSON to the API server, to etcd's gateway or to another node's supervisor.
type client struct {
	url    string
	http   *http.Client
	header http.Header
}

func newClient(url string, caPEM []byte, certificates ...tls.Certificate) client {
	return clientWithTLS(url, &tls.Config{RootCAs: certificatePool(caPEM), Certificates: certificates})
}

func clientWithTLS(url string, settings *tls.Config) client {
	transport := &http.Transport{TLSClientConfig: settings, IdleConnTimeout: 30 * time.Second}
	return client{url, &http.Client{Transport: transport, Timeout: 20 * time.Second}, http.Header{}}
}

type statusError struct {
	code    int
	message string
}

func (e statusError) Error() string { return e.message }

func hasStatus(err error, code int) bool {
	var status statusError
	return errors.As(err, &status) && status.code == code
}

func (c client) send(method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequest(method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		var status struct{ Message string }
		_ = json.Unmarshal(content, &status) // not every failure is JSON
		return nil, statusError{response.StatusCode, cmp.Or(status.Message, strings.TrimSpace(path+": "+response.Status))}
	}
	return content, err
}

func (c client) call(method, path string, request, reply any) error {
	var body []byte
	if request != nil {
		body = must(json.Marshal(request))
	}
	content, err := c.send(method, path, body)
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(content, reply)
}

func (c client) get(path string, reply any) error { return c.call(http.MethodGet, path, nil, reply) }

func (c client) post(path string, request, reply any) error {
	return c.call(http.MethodPost, path, request, reply)
}

func (c client) patchMetadata(path string, metadata object) error {
	return c.call(http.MethodPatch, path, object{"metadata": metadata}, nil)
}

// supervisorClient trusts the CA that the server offers only if it has the token's hash.
func supervisorClient(url string, credentials token) (client, []byte, error) {
	caPEM, err := clientWithTLS(url, &tls.Config{InsecureSkipVerify: true}).send(http.MethodGet, "/cacerts", nil)
	if err != nil {
		return client{}, nil, fmt.Errorf("failed to get CA certs: %w", err)
	}
	if hash := sha256Hex(caPEM); credentials.caHash == "" {
		warnf("Cluster CA certificate is not trusted by the host CA bundle, but the token does not include a CA hash. " +
			"Use the full token from the server's node-token file to enable Cluster CA validation.")
	} else if hash != credentials.caHash {
		return client{}, nil, fmt.Errorf("token CA hash does not match the Cluster CA certificate hash: %s != %s", credentials.caHash, hash)
	}
	supervisor := newClient(url, caPEM)
	if err := supervisor.get("/cacerts", nil); err != nil {
		return client{}, nil, fmt.Errorf("CA cert validation failed: %w", err)
	}
	(&http.Request{Header: supervisor.header}).SetBasicAuth(credentials.user, credentials.password)
	return supervisor, caPEM, nil
}
