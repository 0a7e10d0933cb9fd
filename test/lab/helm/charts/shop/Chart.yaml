apiVersion: v2
name: shop
description: A web app that keeps its orders on a volume. GET /cgi-bin/orders/tea adds one, and lists all.
version: 1.0.0
