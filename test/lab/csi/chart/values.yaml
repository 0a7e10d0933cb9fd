config: { features: {}, clusters: [] }
storageClass: []
podAnnotations: {}
tolerations: []
extraVolumes: []
extraVolumeMounts: []
node:
  tolerations: [{ key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule }]
