// The Proxmox plugin: bpg's Terraform provider behind Pulumi's bridge, as in the published one,
// for just the resources that kubestead uses.
package main

import (
	"context"
	"log"

	"github.com/bpg/terraform-provider-proxmox/fwprovider"
	"github.com/bpg/terraform-provider-proxmox/proxmoxtf/provider"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	shimv2 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/x/muxer"
	"github.com/pulumi/pulumi-terraform-bridge/v3/unstable/metadata"
)

// The version that the Node SDK asks the engine for.
const version = "8.6.0"

// The bridge keeps the muxed provider's type internal.
type dispatcher interface {
	ResolveDispatch(*tfbridge.ProviderInfo) (muxer.DispatchTable, error)
}

func main() {
	ctx := context.Background()
	sdkProvider := shimv2.NewProvider(provider.ProxmoxVirtualEnvironment())
	info := tfbridge.ProviderInfo{
		P:            pfbridge.MuxShimWithPF(ctx, sdkProvider, fwprovider.New(version)()),
		Name:         "proxmox",
		Version:      version,
		MetadataInfo: tfbridge.NewProviderMetadata([]byte("{}")),
		Resources: map[string]*tfbridge.ResourceInfo{
			"proxmox_virtual_environment_vm":   {Tok: "proxmoxve:index/vmLegacy:VmLegacy"},
			"proxmox_virtual_environment_file": {Tok: "proxmoxve:index/fileLegacy:FileLegacy"},
			"proxmox_virtual_environment_pool": {Tok: "proxmoxve:index/poolLegacy:PoolLegacy"},
			"proxmox_virtual_environment_user": {Tok: "proxmoxve:index/userLegacy:UserLegacy"},
			"proxmox_virtual_environment_role": {Tok: "proxmoxve:index/roleLegacy:RoleLegacy"},
			"proxmox_download_file":            {Tok: "proxmoxve:download/file:File"},
			"proxmox_user_token":               {Tok: "proxmoxve:user/token:Token"},
			"proxmox_acl":                      {Tok: "proxmoxve:index/acl:Acl"},
		},
	}
	info.SetAutonaming(255, "-")

	// The published plugin embeds this table, which says which half of the provider serves each resource.
	dispatch, err := info.P.(dispatcher).ResolveDispatch(&info)
	if err != nil {
		log.Fatal(err)
	}
	if err := metadata.Set(info.GetMetadata(), "mux", dispatch); err != nil {
		log.Fatal(err)
	}
	pfbridge.MainWithMuxer(ctx, "proxmoxve", info, []byte(`{"name":"proxmoxve"}`))
}
