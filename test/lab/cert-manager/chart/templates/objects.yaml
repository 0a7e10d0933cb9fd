{{- if .Values.crds.enabled }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
---
{{ merge ($.Files.Get $path | fromYaml) (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: cert-manager }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: cert-manager }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects: [{ kind: ServiceAccount, namespace: "{{ .Release.Namespace }}", name: cert-manager }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: cert-manager }
spec:
  strategy: { type: Recreate }
  selector: { matchLabels: { app: cert-manager } }
  template:
    metadata: { labels: { app: cert-manager } }
    spec:
      serviceAccountName: cert-manager
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: controller
          image: lab/cert-manager:1
          args:
            - --cluster-resource-namespace={{ .Release.Namespace }}
            - --dns01-recursive-nameservers={{ .Values.dns01RecursiveNameservers }}
            - --dns01-recursive-nameservers-only={{ .Values.dns01RecursiveNameserversOnly }}
