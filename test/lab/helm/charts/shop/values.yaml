replicas: 1
greeting: hello
image: lab/busybox:1
password: ""
nodeSelector: {}
ingress: { host: "", hosts: [] }
# With `mounted: false` there is a claim, and no pod waits for it.
persistence: { enabled: false, mounted: true, size: 1Gi }
