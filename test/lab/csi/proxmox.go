package main

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
)

type proxmox struct {
	client
	region string
	owner  int
}

// As in the plugin, a key that is spelt otherwise is ignored, and the CAs are those in the system's folder.
func readConfig() proxmox {
	var config struct {
		Features map[string]any
		Clusters []struct {
			URL, Region string
			Insecure    bool
			ID          string `json:"token_id"`
			Secret      string `json:"token_secret"`
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile("/etc/proxmox/config.json")), &config))
	cluster := config.Clusters[0]
	if cluster.ID == "" || cluster.Secret == "" || cluster.Region == "" {
		log.Fatal("a cluster needs a token and a region")
	}
	owner, _ := config.Features["controllerVmID"].(float64)
	login := "PVEAPIToken=" + cluster.ID + "=" + cluster.Secret
	return proxmox{newClient(cluster.URL, login, &tls.Config{InsecureSkipVerify: cluster.Insecure}), cluster.Region, cmp.Or(int(owner), 9999)}
}

func read[Data any](p proxmox, path string) (Data, error) {
	var reply struct{ Data Data }
	err := p.call(http.MethodGet, path, nil, &reply)
	return reply.Data, err
}

type resource struct {
	Node, Name, Storage, PluginType, Status string
	VMID, Shared, MaxDisk, Disk             int
}

func (p proxmox) find(kind string, matches func(resource) bool) (resource, error) {
	all, err := read[[]resource](p, "/cluster/resources?type="+kind)
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i], nil
	}
	return resource{}, cmp.Or(err, fmt.Errorf("no such %s: %w", kind, errNotFound))
}

// disk is a volume handle, which reads region/zone/storage/name. One on shared storage has no zone.
type disk struct{ zone, storage, name string }

func parseHandle(handle string) disk {
	parts := strings.SplitN(handle, "/", 4)
	return disk{parts[1], parts[2], parts[3]}
}

func (d disk) id() string { return d.storage + ":" + d.name }

func (p proxmox) storageOf(d disk) (resource, string, error) {
	storage, err := p.find("storage", func(r resource) bool {
		return r.Storage == d.storage && r.Status == "available" && r.Node == cmp.Or(d.zone, r.Node)
	})
	return storage, "/nodes/" + storage.Node + "/storage/" + d.storage + "/content", err
}

func (p proxmox) create(zone, storageID, volume, size string) (disk, error) {
	d := disk{zone, storageID, fmt.Sprintf("vm-%d-%s", p.owner, volume)}
	storage, content, err := p.storageOf(d)
	if err != nil {
		return d, err
	}
	filename := d.name
	if storage.PluginType == "dir" || storage.PluginType == "nfs" {
		filename += ".raw"
		d.name = fmt.Sprintf("%d/%s", p.owner, filename)
	}
	if storage.Shared == 1 {
		d.zone = ""
	}
	type listed struct{ VolID string }
	present, err := read[[]listed](p, content)
	if err != nil || slices.Contains(present, listed{d.id()}) {
		return d, err
	}
	return d, p.call(http.MethodPost, content, object{"vmid": p.owner, "filename": filename, "size": strings.TrimSuffix(size, "i")}, nil)
}

func (p proxmox) delete(d disk) error {
	_, content, err := p.storageOf(d)
	if err != nil {
		return err
	}
	return p.call(http.MethodDelete, content+"/"+d.id(), nil, nil)
}

// slotOf gives the VM's path, and the slot that holds the disk, or else the first free one.
func (p proxmox) slotOf(node string, d disk) (path string, slot int, isAttached bool, err error) {
	vm, err := p.find("vm", func(r resource) bool { return r.Name == node })
	if err != nil {
		return "", 0, false, err
	}
	path = fmt.Sprintf("/nodes/%s/qemu/%d", vm.Node, vm.VMID)
	config, err := read[object](p, path+"/config")
	for index := 29; index >= 1; index-- {
		drive, isTaken := config[fmt.Sprint("scsi", index)].(string)
		if strings.Contains(drive, d.name) {
			return path, index, true, nil
		} else if !isTaken {
			slot = index
		}
	}
	return path, slot, false, err
}

// attach does not ask whether another VM has the disk. It gives the device's path in the guest.
func (p proxmox) attach(node string, d disk, backup string) (string, error) {
	path, slot, isAttached, err := p.slotOf(node, d)
	wwn := fmt.Sprintf("0x%x", fmt.Sprintf("PVC-ID%02d", slot))
	if err == nil && !isAttached {
		drive := fmt.Sprintf("%s,backup=%s,iothread=1,replicate=0,wwn=%s", d.id(), backup, wwn)
		err = p.call(http.MethodPut, path+"/config", object{fmt.Sprint("scsi", slot): drive}, nil)
	}
	return "/dev/disk/by-id/wwn-" + wwn, err
}

// detach fails for a VM that is gone, or whose host is down.
func (p proxmox) detach(node string, d disk) error {
	path, slot, isAttached, err := p.slotOf(node, d)
	if err != nil || !isAttached {
		return err
	}
	return p.call(http.MethodPut, path+"/unlink", object{"idlist": fmt.Sprint("scsi", slot)}, nil)
}
