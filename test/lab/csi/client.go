package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

var errNotFound = errors.New("not found")

// client speaks JSON to Kubernetes or to Proxmox.
type client struct {
	url, authorization string
	http               *http.Client
}

func newClient(url, authorization string, trust *tls.Config) client {
	return client{url, authorization, &http.Client{Transport: &http.Transport{TLSClientConfig: trust}, Timeout: 5 * time.Second}}
}

const account = "/var/run/secrets/kubernetes.io/serviceaccount/"

func kubernetes() client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(account + "ca.crt")))
	token := string(must(os.ReadFile(account + "token")))
	return newClient("https://"+os.Getenv("KUBERNETES_SERVICE_HOST"), "Bearer "+token, &tls.Config{RootCAs: roots})
}

func (c client) call(method, path string, body, reply any) error {
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(must(json.Marshal(body)))
	}
	request := must(http.NewRequest(method, c.url+path, content))
	request.Header.Set("Authorization", c.authorization)
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	} else if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s: %w", path, errNotFound)
	case response.StatusCode >= 300:
		return fmt.Errorf("%s %s: %s %s", method, path, response.Status, answer)
	case err != nil || reply == nil:
		return err
	}
	return json.Unmarshal(answer, reply)
}

// kubeObject has the fields that are read of a claim, a volume, an attachment, a storage class and a Node.
type kubeObject struct {
	Metadata struct {
		Name, Namespace, UID, DeletionTimestamp string
		Labels, Annotations                     map[string]string
	}
	Parameters                 map[string]string
	Provisioner, ReclaimPolicy string
	Spec                       struct {
		PersistentVolumeReclaimPolicy          string
		StorageClassName, VolumeName, NodeName string
		Resources                              struct{ Requests struct{ Storage string } }
		Source                                 struct{ PersistentVolumeName string }
		CSI                                    struct {
			Driver, VolumeHandle string
			VolumeAttributes     map[string]string
		}
	}
	Status struct {
		Phase    string
		Attached bool
	}
}

func (c client) get(path string) (found kubeObject, err error) {
	err = c.call(http.MethodGet, path, nil, &found)
	return found, err
}
