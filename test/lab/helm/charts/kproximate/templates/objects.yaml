apiVersion: v1
kind: ConfigMap
metadata: { name: kproximate }
data: { kpNodeTemplateName: {{ .Values.kproximate.config.kpNodeTemplateName | quote }} }
{{- range list "controller" "worker" }}
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: kproximate-{{ . }} }
spec:
  selector: { matchLabels: { app: {{ . }} } }
  template:
    metadata: { labels: { app: {{ . }} } }
    spec:
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      initContainers: [{ name: {{ . }}-wait-for-rabbitmq, image: curlimages/curl }]
      containers: [{ name: kproximate-{{ . }}, image: "lab/web:1" }]
{{- end }}
