package main

import (
	"context"
	"errors"
	"log"
	"net"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// node is the half that the kubelet calls.
type node struct {
	csi.UnimplementedNodeServer
	registration.UnimplementedRegistrationServer
	name string
}

func serveNode(name, kubeletDir string) {
	socket := kubeletDir + "/plugins_registry/" + driver + ".sock"
	must(0, os.RemoveAll(socket))
	server := grpc.NewServer()
	csi.RegisterNodeServer(server, node{name: name})
	registration.RegisterRegistrationServer(server, node{name: name})
	log.Fatal(server.Serve(must(net.Listen("unix", socket))))
}

func (node) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: driver, SupportedVersions: []string{"1.0.0"}}, nil
}

func (node) NotifyRegistrationStatus(_ context.Context, status *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	if !status.PluginRegistered {
		log.Fatal(status.Error)
	}
	return &registration.RegistrationStatusResponse{}, nil
}

func (n node) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	own, err := kubernetes().get("/api/v1/nodes/" + n.name)
	region, zone := own.Metadata.Labels[regionLabel], own.Metadata.Labels[zoneLabel]
	if region == "" || zone == "" {
		return nil, errors.Join(err, errors.New("the Node has no region or no zone"))
	}
	topology := &csi.Topology{Segments: map[string]string{regionLabel: region, zoneLabel: zone}}
	return &csi.NodeGetInfoResponse{NodeId: n.name, AccessibleTopology: topology}, nil
}

func (node) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	return &csi.NodeGetCapabilitiesResponse{}, nil
}

// A link stands for the mount. containerd follows it as it starts the container.
func (node) NodePublishVolume(_ context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	device := request.PublishContext["DevicePath"]
	if _, err := os.Stat(device); err != nil {
		return nil, err
	}
	return &csi.NodePublishVolumeResponse{}, errors.Join(os.RemoveAll(request.TargetPath), os.Symlink(device, request.TargetPath))
}

func (node) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	return &csi.NodeUnpublishVolumeResponse{}, os.RemoveAll(request.TargetPath)
}
