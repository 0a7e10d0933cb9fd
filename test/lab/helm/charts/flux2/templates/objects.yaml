apiVersion: apps/v1
kind: Deployment
metadata: { name: source-controller }
spec:
  selector: { matchLabels: { app: source-controller } }
  template:
    metadata: { labels: { app: source-controller } }
    spec:
      containers: [{ name: idle, image: "lab/web:1", env: {{ toJson (.Values.sourceController).extraEnv }} }]
