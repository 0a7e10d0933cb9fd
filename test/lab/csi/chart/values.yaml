config: { features: {}, clusters: [] }
storageClass: []
podAnnotations: {}
tolerations: []
extraVolumes: []
extraVolumeMounts: []
node:
  kubeletDir: /var/lib/kubelet
  tolerations: [{ key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule }]
