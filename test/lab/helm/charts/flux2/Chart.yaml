apiVersion: v2
name: flux2
description: Stands in for Flux's chart. Its one pod does nothing.
version: 1.0.0
