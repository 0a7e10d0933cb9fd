apiVersion: v2
name: cert-manager
description: Stands in for cert-manager's chart. It has the real CRDs and controllers, and no webhook.
version: 0.0.0
