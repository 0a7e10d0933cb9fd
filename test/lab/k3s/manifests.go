package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v2"
)

const (
	manifestsDir = serverDir + "/manifests"
	appliedDir   = serverDir + "/applied-manifests"
)

var addonName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)

// deployManifests applies each file at start and on change. A deleted file leaves its objects behind.
func (s *server) deployManifests() {
	check(os.MkdirAll(manifestsDir, 0o700))
	if hasServices() {
		s.startBundled()
	} else if !s.enabled("disable-helm-controller") {
		retry(time.Second, "Waiting to create the Helm CRDs", s.defineHelmKinds)
	}
	applied := map[string]string{}
	for ; ; time.Sleep(2 * time.Second) {
		_ = filepath.WalkDir(manifestsDir, func(path string, _ fs.DirEntry, _ error) error {
			if !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) || exists(path+".skip") {
				return nil
			}
			content, err := os.ReadFile(path)
			if err != nil || applied[path] == string(content) || strings.HasPrefix(filepath.Base(path), ".") {
				return nil
			}
			if err := s.deployManifest(path, content); err != nil {
				errorf("Failed to process config: failed to process %s: %v", path, err)
			} else {
				applied[path] = string(content)
			}
			return nil
		})
	}
}

// deployManifest also deletes the objects that the file held last time and holds no more.
func (s *server) deployManifest(path string, content []byte) error {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	if !addonName.MatchString(name) {
		return fmt.Errorf("Addon.k3s.cattle.io %q is invalid: metadata.name must be a lowercase RFC 1123 subdomain", name)
	}
	if slices.Contains(s.list("disable"), name) {
		content = nil
		check(os.Remove(path))
	}
	wanted, err := objectsIn(content)
	if err == nil && len(wanted) > 0 {
		err = kubectl(content, "apply", "--server-side", "--force-conflicts", "--validate=false")
	}
	if err != nil {
		return err
	}
	record := filepath.Join(appliedDir, name)
	for _, old := range must(objectsIn([]byte(readText(record)))) {
		if !slices.ContainsFunc(wanted, func(o objectReference) bool { return o.Kind == old.Kind && o.Metadata == old.Metadata }) {
			if err := kubectl(must(yaml.Marshal(old)), "delete", "--ignore-not-found", "--wait=false"); err != nil {
				return err
			}
		}
	}
	writeFile(record, content, 0o600)
	return nil
}

type objectReference struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name, Namespace string }
}

func objectsIn(manifest []byte) (objects []objectReference, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(manifest)); ; {
		var next objectReference
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if next != (objectReference{}) {
			objects = append(objects, next)
		}
	}
}

func kubectl(manifest []byte, args ...string) error {
	return run(bytes.NewReader(manifest), kubernetesBinary("kubectl"),
		append(args, "--kubeconfig="+internalKubeconfig, "--cache-dir=/run/k3s/kubectl", "--filename=-")...)
}

// defineHelmKinds lets HelmChart objects be stored. Nothing installs them.
func (s *server) defineHelmKinds() error {
	for _, kind := range []string{"HelmChart", "HelmChartConfig"} {
		plural := strings.ToLower(kind) + "s"
		schema := object{"openAPIV3Schema": object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
		err := s.api.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", object{
			"metadata": object{"name": plural + ".helm.cattle.io"},
			"spec": object{
				"group": "helm.cattle.io", "scope": "Namespaced", "names": object{"kind": kind, "plural": plural},
				"versions": []object{{"name": "v1", "served": true, "storage": true, "schema": schema}},
			},
		}, nil)
		if err != nil && !hasStatus(err, http.StatusConflict) {
			return err
		}
	}
	return nil
}
