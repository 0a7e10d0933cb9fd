apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: { name: csi.proxmox.sinextra.dev }
spec: { attachRequired: true, storageCapacity: true }
{{- range .Values.storageClass }}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: {{ .name }}, labels: {{ toJson .labels }}, annotations: {{ toJson .annotations }} }
provisioner: csi.proxmox.sinextra.dev
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: {{ .reclaimPolicy | default "Delete" }}
parameters: {{ merge (dict "storage" (required "a storage class needs a storage" .storage)) (.extraParameters | default dict) | toJson }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata: { name: csi }
stringData: { config.json: {{ toJson .Values.config | quote }} }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: csi }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: csi }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects: [{ kind: ServiceAccount, name: csi, namespace: {{ .Release.Namespace }} }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: proxmox-csi-plugin-controller }
spec:
  selector: { matchLabels: { app: controller } }
  template:
    metadata:
      labels: { app: controller }
      annotations: {{ merge (dict "checksum/config" (toJson .Values.config | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: csi
      tolerations: {{ toJson .Values.tolerations }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      containers:
        - name: controller
          image: lab/csi:1
          args: [controller]
          volumeMounts: {{ append .Values.extraVolumeMounts (dict "name" "config" "mountPath" "/etc/proxmox") | toJson }}
      volumes: {{ append .Values.extraVolumes (dict "name" "config" "secret" (dict "secretName" "csi")) | toJson }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: node }
spec:
  selector: { matchLabels: { app: node } }
  template:
    metadata: { labels: { app: node } }
    spec:
      serviceAccountName: csi
      tolerations: {{ toJson .Values.node.tolerations }}
      containers:
        - name: node
          image: lab/csi:1
          args: [node, {{ .Values.node.kubeletDir }}]
          env: [{ name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }]
          volumeMounts: [{ name: kubelet, mountPath: {{ .Values.node.kubeletDir }} }, { name: disks, mountPath: /dev/disk/by-id }]
      volumes:
        - { name: kubelet, hostPath: { path: {{ .Values.node.kubeletDir }} } }
        - { name: disks, hostPath: { path: /dev/disk/by-id } }
