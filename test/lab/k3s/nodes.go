package main

import (
	"errors"
	"net/http"
	"slices"
	"time"
)

const (
	nodesPath             = "/api/v1/nodes"
	memberFinalizer       = "wrangler.cattle.io/managed-etcd-controller"
	memberAnnotation      = "etcd.k3s.cattle.io/node-name"
	addressAnnotation     = "etcd.k3s.cattle.io/node-address"
	removeAnnotation      = "etcd.k3s.cattle.io/remove"
	removedNameAnnotation = "etcd.k3s.cattle.io/removed-node-name"
)

type metadata struct {
	Name, UID         string
	Namespace         string
	CreationTimestamp time.Time
	DeletionTimestamp string
	Annotations       map[string]string
	Finalizers        []string
	OwnerReferences   []struct{ UID string }
}

func (c client) listMetadata(path string) (items []metadata, err error) {
	c.header = http.Header{"Accept": {"application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}}
	var list struct{ Items []struct{ Metadata metadata } }
	err = c.get(path, &list)
	for _, item := range list.Items {
		items = append(items, item.Metadata)
	}
	return items, err
}

// registerOwnNode adds what a kubelet may not give itself.
func (s *server) registerOwnNode() {
	// A server trusts its own password, which is what lets a snapshot be restored onto a new machine.
	if err := s.verifyNodePassword(s.name, nodePassword()); err != nil {
		warnf("Error ensuring node password secret for pre-validated node '%s': %v", s.name, err)
	}
	labels := object{"node-role.kubernetes.io/control-plane": "true"}
	patch := object{"labels": labels}
	if !exists(sqliteMarker) {
		labels["node-role.kubernetes.io/etcd"] = "true"
		patch["finalizers"] = []string{memberFinalizer}
		patch["annotations"] = object{
			memberAnnotation: s.memberName(), addressAnnotation: s.address, removeAnnotation: nil, removedNameAnnotation: nil,
		}
	}
	retry(250*time.Millisecond, "Waiting for control-plane node "+s.name+" startup", func() error {
		return errors.Join(s.api.patchMetadata(nodesPath+"/"+s.name, patch), s.announceEncryption(storedEncryptionStage()))
	})
}

// reconcileNodes runs on every server at once, which is harmless: each step can be repeated.
func (s *server) reconcileNodes() {
	for range time.Tick(time.Second) {
		s.etcd.promoteLearners()
		nodes, err := s.api.listMetadata(nodesPath + "?resourceVersion=0")
		if err != nil {
			continue
		}
		for _, node := range nodes {
			err = errors.Join(err, s.reconcileMember(node))
		}
		if err = errors.Join(err, s.reconcileNodePasswords(nodes)); err != nil {
			errorf("error syncing nodes: %v", err)
		}
	}
}

func (s *server) reconcileMember(node metadata) error {
	name := node.Annotations[memberAnnotation]
	deleted := node.DeletionTimestamp != "" && slices.Contains(node.Finalizers, memberFinalizer)
	if !deleted && (name == "" || node.Annotations[removeAnnotation] != "true") {
		return nil
	}
	if name != "" {
		if removed, err := s.removeMember(name); !removed {
			return err
		}
	}
	patch := object{"annotations": object{removedNameAnnotation: name, memberAnnotation: nil, addressAnnotation: nil}}
	if deleted {
		patch = object{"finalizers": slices.DeleteFunc(node.Finalizers, func(f string) bool { return f == memberFinalizer })}
	}
	return s.api.patchMetadata(nodesPath+"/"+node.Name, patch)
}
