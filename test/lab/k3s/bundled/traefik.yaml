apiVersion: v1
kind: ServiceAccount
metadata: { namespace: kube-system, name: traefik }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: traefik }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects: [{ kind: ServiceAccount, namespace: kube-system, name: traefik }]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: { name: traefik, annotations: { ingressclass.kubernetes.io/is-default-class: "true" } }
spec: { controller: traefik.io/ingress-controller }
---
apiVersion: apps/v1
kind: Deployment
metadata: { namespace: kube-system, name: traefik }
spec:
  selector: { matchLabels: { app: traefik } }
  template:
    metadata: { labels: { app: traefik } }
    spec:
      serviceAccountName: traefik
      tolerations: [{ key: CriticalAddonsOnly, operator: Exists }, { key: node-role.kubernetes.io/control-plane, operator: Exists }]
      containers:
        - name: traefik
          image: lab/traefik:1
          args:
            - --entrypoints.web.address=:8000
            - --entrypoints.websecure.address=:8443
            - --entrypoints.websecure.http.tls=true
            - --providers.kubernetesingress
            - --providers.kubernetescrd
            - --global.checknewversion=false
          readinessProbe: { tcpSocket: { port: 8000 }, periodSeconds: 2 }
---
apiVersion: v1
kind: Service
metadata: { namespace: kube-system, name: traefik }
spec:
  type: LoadBalancer
  selector: { app: traefik }
  ports: [{ name: web, port: 80, targetPort: 8000 }, { name: websecure, port: 443, targetPort: 8443 }]
