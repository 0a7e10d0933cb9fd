package main

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	volumesPath     = "/api/v1/persistentvolumes/"
	attachmentsPath = "/apis/storage.k8s.io/v1/volumeattachments/"
)

type controller struct {
	kube    client
	proxmox proxmox
}

func runController() {
	c := controller{kubernetes(), readConfig()}
	for range time.Tick(time.Second) {
		c.each("/apis/storage.k8s.io/v1/storageclasses", c.reportCapacity)
		c.each("/api/v1/persistentvolumeclaims", c.provision)
		attachments := c.each(attachmentsPath, c.settle)
		c.each(volumesPath, func(volume kubeObject) error { return c.reclaim(volume, attachments) })
	}
}

func (c controller) each(path string, work func(kubeObject) error) []kubeObject {
	var list struct{ Items []kubeObject }
	err := c.kube.call(http.MethodGet, path+"?resourceVersion=0", nil, &list)
	for _, item := range list.Items {
		err = errors.Join(err, work(item))
	}
	if err != nil {
		log.Print(err)
	}
	return list.Items
}

// The scheduler places no pod with a new claim in a zone for which this has not succeeded.
func (c controller) reportCapacity(class kubeObject) error {
	if class.Provisioner != driver {
		return nil
	}
	path := "/apis/storage.k8s.io/v1/namespaces/" + string(must(os.ReadFile(account+"namespace"))) + "/csistoragecapacities/"
	c.each("/api/v1/nodes", func(node kubeObject) error {
		zone := node.Metadata.Labels[zoneLabel]
		name := class.Metadata.Name + "-" + zone
		if _, err := c.kube.get(path + name); zone == "" || !errors.Is(err, errNotFound) {
			return nil
		}
		storage, _, err := c.proxmox.storageOf(disk{zone: zone, storage: class.Parameters["storage"]})
		if err != nil {
			return err
		}
		return c.kube.call(http.MethodPost, path, object{
			"metadata": object{"name": name}, "storageClassName": class.Metadata.Name, "capacity": storage.MaxDisk - storage.Disk,
			"nodeTopology": object{"matchLabels": object{regionLabel: c.proxmox.region, zoneLabel: zone}},
		}, nil)
	})
	return nil
}

func (c controller) provision(claim kubeObject) error {
	notes := claim.Metadata.Annotations
	selected := notes["volume.kubernetes.io/selected-node"]
	if notes["volume.kubernetes.io/storage-provisioner"] != driver || selected == "" || claim.Spec.VolumeName != "" {
		return nil
	}
	node, nodeErr := c.kube.get("/api/v1/nodes/" + selected)
	class, classErr := c.kube.get("/apis/storage.k8s.io/v1/storageclasses/" + claim.Spec.StorageClassName)
	if err := errors.Join(nodeErr, classErr); err != nil {
		return err
	}
	if region := node.Metadata.Labels[regionLabel]; region != c.proxmox.region {
		return fmt.Errorf("no Proxmox cluster is configured for the region %q", region)
	}
	name, size := "pvc-"+claim.Metadata.UID, claim.Spec.Resources.Requests.Storage
	disk, err := c.proxmox.create(node.Metadata.Labels[zoneLabel], class.Parameters["storage"], name, size)
	if err != nil {
		return err
	}
	where := []object{{"key": regionLabel, "operator": "In", "values": []string{c.proxmox.region}}}
	if disk.zone != "" {
		where = append(where, object{"key": zoneLabel, "operator": "In", "values": []string{disk.zone}})
	}
	backup := "0"
	if isWanted, _ := strconv.ParseBool(class.Parameters["backup"]); isWanted {
		backup = "1"
	}
	return c.kube.call(http.MethodPost, volumesPath, object{
		"metadata": object{"name": name, "annotations": object{"pv.kubernetes.io/provisioned-by": driver}},
		"spec": object{
			"capacity": object{"storage": size}, "accessModes": []string{"ReadWriteOnce"},
			"storageClassName": claim.Spec.StorageClassName, "persistentVolumeReclaimPolicy": class.ReclaimPolicy,
			"claimRef":     object{"namespace": claim.Metadata.Namespace, "name": claim.Metadata.Name, "uid": claim.Metadata.UID},
			"nodeAffinity": object{"required": object{"nodeSelectorTerms": []object{{"matchExpressions": where}}}},
			"csi": object{
				"driver": driver, "volumeAttributes": object{"storage": disk.storage, "backup": backup},
				"volumeHandle": strings.Join([]string{c.proxmox.region, disk.zone, disk.storage, disk.name}, "/"),
			},
		},
	}, nil)
}

func (c controller) settle(attachment kubeObject) error {
	isEnding := attachment.Metadata.DeletionTimestamp != ""
	if attachment.Status.Attached && !isEnding {
		return nil
	}
	path, node := attachmentsPath+attachment.Metadata.Name, attachment.Spec.NodeName
	hold := func(finalizers ...string) error {
		return c.kube.call(http.MethodPatch, path, object{"metadata": object{"finalizers": finalizers}}, nil)
	}
	volume, err := c.kube.get(volumesPath + attachment.Spec.Source.PersistentVolumeName)
	if err != nil {
		return err
	}
	disk := parseHandle(volume.Spec.CSI.VolumeHandle)
	_, err = c.kube.get("/api/v1/nodes/" + node)
	if isEnding && errors.Is(err, errNotFound) {
		// The plugin finds a VM through its Node. Without one, it reports success and leaves the disk where it is.
		return hold()
	} else if err != nil {
		return err
	}
	if isEnding {
		if err := c.proxmox.detach(node, disk); err != nil {
			return err
		}
		return hold()
	}
	if err := hold("external-attacher/csi-proxmox-sinextra-dev"); err != nil {
		return err
	}
	device, err := c.proxmox.attach(node, disk, volume.Spec.CSI.VolumeAttributes["backup"])
	if err != nil {
		return err
	}
	status := object{"attached": true, "attachmentMetadata": object{"DevicePath": device}}
	return c.kube.call(http.MethodPatch, path+"/status", object{"status": status}, nil)
}

func (c controller) reclaim(volume kubeObject, attachments []kubeObject) error {
	isAttached := slices.ContainsFunc(attachments, func(a kubeObject) bool { return a.Spec.Source.PersistentVolumeName == volume.Metadata.Name })
	isDue := volume.Status.Phase == "Released" && volume.Spec.PersistentVolumeReclaimPolicy == "Delete"
	if volume.Spec.CSI.Driver != driver || !isDue || isAttached {
		return nil
	}
	if err := c.proxmox.delete(parseHandle(volume.Spec.CSI.VolumeHandle)); err != nil {
		return err
	}
	return c.kube.call(http.MethodDelete, volumesPath+volume.Metadata.Name, nil, nil)
}
