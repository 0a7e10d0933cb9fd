apiVersion: apps/v1
kind: DaemonSet
metadata: { name: network }
spec:
  selector: { matchLabels: { app: network } }
  template:
    metadata: { labels: { app: network } }
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      tolerations: [{ operator: Exists }]
      containers:
        - name: network
          image: lab/busybox:1
          args: [sh, -c, 'echo "$CONFIG" >/cni/10-network.conflist && sleep 1d']
          env:
            - name: CONFIG
              value: >-
                {"cniVersion": "1.0.0", "name": "network", "plugins": [{"type": "bridge", "isDefaultGateway": true,
                "ipMasq": true, "hairpinMode": true,
                "ipam": {"type": "host-local", "subnet": "10.42.0.0/24", "dataDir": "/run/cni"}}]}
          volumeMounts: [{ name: cni, mountPath: /cni }]
      volumes: [{ name: cni, hostPath: { path: {{ required "say where the CNI config goes" .Values.folder }}, type: DirectoryOrCreate } }]
