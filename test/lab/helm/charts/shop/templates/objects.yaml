{{- if eq .Values.password "correct-horse-battery" }}{{ fail (printf "the password %s is too well known" .Values.password) }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Release.Name }} }
data:
  health: healthy
  orders: |
    #!/usr/local/bin/busybox sh
    [ -z "${PATH_INFO#/}" ] || echo "${PATH_INFO#/}" >>/data/orders || exit 1
    printf 'Content-Type: text/plain\n\n%s:' "$GREETING"
    [ ! -e /data/orders ] || while read -r order; do printf ' %s' "$order"; done </data/orders
---
apiVersion: v1
kind: Secret
metadata: { name: {{ .Release.Name }} }
stringData: { password: {{ .Values.password | quote }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: {{ .Release.Name }} }
spec:
  replicas: {{ .Values.replicas }}
  strategy: { type: Recreate }
  selector: { matchLabels: { app: {{ .Release.Name }} } }
  template:
    metadata: { labels: { app: {{ .Release.Name }} } }
    spec:
      terminationGracePeriodSeconds: 1
      nodeSelector: {{ toJson .Values.nodeSelector }}
      containers:
        - name: shop
          image: {{ .Values.image }}
          args: [httpd, -f, -p, "8080", -h, /www]
          env: [{ name: GREETING, value: {{ .Values.greeting | quote }} }]
          volumeMounts:
            - { name: scripts, mountPath: /www/cgi-bin }
            - { name: scripts, mountPath: /www/api }
            - { name: data, mountPath: /data }
      volumes:
        - { name: scripts, configMap: { name: {{ .Release.Name }}, defaultMode: 0755 } }
        {{- if and .Values.persistence.enabled .Values.persistence.mounted }}
        - { name: data, persistentVolumeClaim: { claimName: {{ .Release.Name }} } }
        {{- else }}
        - { name: data, emptyDir: {} }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: { name: {{ .Release.Name }} }
spec:
  selector: { app: {{ .Release.Name }} }
  ports: [{ port: 80, targetPort: 8080 }]
{{- if .Values.persistence.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: {{ .Release.Name }} }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: {{ .Values.persistence.size }} } }
{{- end }}
{{- with .Values.ingress.host | default (first .Values.ingress.hosts) }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: {{ $.Release.Name }} }
spec:
  rules:
    - host: {{ . }}
      http:
        paths: [{ path: /, pathType: Prefix, backend: { service: { name: {{ $.Release.Name }}, port: { number: 80 } } } }]
{{- end }}
