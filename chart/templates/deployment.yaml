{{- $loops := include "closeout.loops" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "closeout.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeout.labels" . | nindent 4 }}
spec:
  {{- /* With no Lease, every replica would do the same reading. */}}
  replicas: {{ ternary (min 1 .Values.replicas) .Values.replicas .Values.dryRun }}
  selector:
    matchLabels: {{- include "closeout.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "closeout.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "closeout.serviceAccount" . | quote }}
      automountServiceAccountToken: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          {{- with .Values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - controller
            - --loops={{ $loops }}
            - --reconcile-period={{ .Values.reconcilePeriod }}
            - --log-level={{ .Values.logLevel }}
            - --metrics-bind-address=:{{ .Values.metrics.port }}
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- range .Values.exclude }}
            - {{ printf "--exclude=%s" . | quote }}
            {{- end }}
            {{- range $name, $value := .Values.providerOptions }}
            - {{ printf "--%s=%s" (kebabcase $name) $value | quote }}
            {{- end }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- if .Values.metrics.tlsSecret }}
            - --metrics-cert-dir=/etc/closeout/metrics
            {{- end }}
            {{- if .Values.metrics.authorization }}
            - --metrics-authorization
            {{- end }}
            {{- range splitList "," $loops }}
            {{- include (printf "closeout.%s.args" .) $ | trim | nindent 12 }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            - name: health
              containerPort: 8081
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- $mounts := .Values.volumeMounts }}
          {{- $volumes := .Values.volumes }}
          {{- with .Values.metrics.tlsSecret }}
          {{- $mounts = append $mounts (dict "name" "metrics-tls" "mountPath" "/etc/closeout/metrics" "readOnly" true) }}
          {{- $volumes = append $volumes (dict "name" "metrics-tls" "secret" (dict "secretName" .)) }}
          {{- end }}
          {{- with $mounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $volumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "closeout.selector" . | nindent 14 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
