image:
  # No image is published. Build the Dockerfile, push it, and name it here.
  repository: closeout
  # The chart's appVersion, if empty.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each loop that is on adds its own flags and RBAC rules.
loops:
  neg:
    enabled: false
    # The metadata server's project, if empty.
    projectId: ""
    # Where autoneg's Lease is. The release's namespace, if empty.
    autonegNamespace: ""
    # Needs the wider IAM role in docs/autoneg.md.
    deleteNegs: false
    computeQps: 10

# Only these namespaces. All, if empty.
namespaces: []
reconcilePeriod: 5m
# Takes no Lease, only logs, and is granted no right to write.
dryRun: false
logLevel: info
extraArgs: []
env: []

replicas: 2
serviceAccount:
  create: true
  # The release's name, if empty.
  name: ""
  annotations: {}

metrics:
  port: 8080
  # A TLS Secret. With one, /metrics is served over HTTPS.
  tlsSecret: ""
  authorization: false

# Node.js alone takes over 40 MB. docs/controller.md has the measured figure.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 256Mi

podDisruptionBudget:
  enabled: true
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
volumes: []
volumeMounts: []
