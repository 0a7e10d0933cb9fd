apiVersion: v2
name: kproximate
description: Stands in for kproximate's chart, with the same names. Its pods do nothing.
version: 1.0.0
