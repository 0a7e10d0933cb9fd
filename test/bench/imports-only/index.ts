import "@pulumi/command";
import "@pulumi/proxmoxve";
import "@pulumi/pulumi";
import "@pulumi/random";
import "@pulumi/tls";
