apiVersion: v1
kind: ServiceAccount
metadata: { namespace: kube-system, name: coredns }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: coredns }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects: [{ kind: ServiceAccount, namespace: kube-system, name: coredns }]
---
apiVersion: v1
kind: ConfigMap
metadata: { namespace: kube-system, name: coredns }
data:
  Corefile: |
    .:53 {
      errors
      ready
      kubernetes CLUSTER_DOMAIN
      forward . 192.168.100.1
    }
---
apiVersion: apps/v1
kind: Deployment
metadata: { namespace: kube-system, name: coredns }
spec:
  selector: { matchLabels: { k8s-app: kube-dns } }
  template:
    metadata: { labels: { k8s-app: kube-dns } }
    spec:
      serviceAccountName: coredns
      tolerations: [{ key: CriticalAddonsOnly, operator: Exists }, { key: node-role.kubernetes.io/control-plane, operator: Exists }]
      containers:
        - name: coredns
          image: lab/coredns:1
          args: [-conf, /etc/coredns/Corefile]
          readinessProbe: { httpGet: { path: /ready, port: 8181 }, periodSeconds: 2 }
          volumeMounts: [{ name: config, mountPath: /etc/coredns }]
      volumes: [{ name: config, configMap: { name: coredns } }]
---
apiVersion: v1
kind: Service
metadata: { namespace: kube-system, name: kube-dns }
spec:
  clusterIP: CLUSTER_DNS
  selector: { k8s-app: kube-dns }
  ports: [{ name: dns, port: 53, protocol: UDP }, { name: dns-tcp, port: 53 }]
