apiVersion: v2
name: closeout
description: Finishes Kubernetes deletions and leaves nothing behind
type: application
version: 0.1.0
appVersion: 0.1.0
