import type { ComponentResource, ComponentResourceOptions } from "@pulumi/pulumi";
import * as servers from "./control-plane";
import * as template from "./worker-template";

export { ClusterComponent } from "./cluster";
export type { ControlPlaneArgs } from "./control-plane";
export type { NodeInfo } from "./resources/node";
export type { PlanEntry } from "./plan/words";
export { stackConfig } from "./resources/read-settings";
export type * from "./settings/args";
export type { TemplateInfo, WorkerTemplateArgs } from "./worker-template";

// Inside a ClusterComponent the parts share much more with each other. These types leave that out.
type Component<Args, Instance> = new (name: string, args: Args, opts?: ComponentResourceOptions) => Instance;

export type ControlPlane = ComponentResource &
  Pick<
    servers.ControlPlane,
    "apiEndpoint" | "kubeconfig" | "nodeToken" | "oidcKubeconfig" | "serverToken" | "sshPrivateKey"
  >;

/** The servers of a cluster, alone. */
export const ControlPlane: Component<servers.ControlPlaneArgs, ControlPlane> = servers.ControlPlane;

export type WorkerTemplate = ComponentResource & Pick<template.WorkerTemplate, "cloudConfig" | "info">;

/** A template whose clones join the cluster that `kubernetes.join` names. */
export const WorkerTemplate: Component<template.WorkerTemplateArgs, WorkerTemplate> = template.WorkerTemplate;
