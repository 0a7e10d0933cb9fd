# The real provisioner, with the class and the folder that k3s gives it.
apiVersion: v1
kind: ServiceAccount
metadata: { name: local-path, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: local-path }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects: [{ kind: ServiceAccount, name: local-path, namespace: kube-system }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: local-path-config, namespace: kube-system }
data:
  config.json: '{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/var/lib/rancher/k3s/storage"]}]}'
  setup: mkdir -m 0777 -p "$VOL_DIR"
  teardown: rm -rf "$VOL_DIR"
  helperPod.yaml: '{apiVersion: v1, kind: Pod, metadata: {name: helper}, spec: {containers: [{name: helper, image: "busybox:1"}]}}'
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: local-path-provisioner, namespace: kube-system }
spec:
  selector: { matchLabels: { app: local-path } }
  template:
    metadata: { labels: { app: local-path } }
    spec:
      serviceAccountName: local-path
      tolerations: [{ key: node-role.kubernetes.io/control-plane, operator: Exists }]
      containers:
        - name: provisioner
          image: rancher/local-path-provisioner:v0.0.37
          args: [start, --namespace, kube-system, --service-account-name, local-path, --config, /etc/config/config.json]
          volumeMounts: [{ name: config, mountPath: /etc/config }]
      volumes: [{ name: config, configMap: { name: local-path-config } }]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local-path
  annotations: { defaultVolumeType: local, storageclass.kubernetes.io/is-default-class: "true" }
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Delete
