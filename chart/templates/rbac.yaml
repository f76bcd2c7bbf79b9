{{- define "closeout.reviewRules" -}}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end -}}

{{- $loops := splitList "," (include "closeout.loops" .) -}}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "closeout.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeout.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- range $loops }}
{{ include (printf "closeout.%s.rbac" .) $ }}
{{- end }}
{{- /* The neg loop takes autoneg's Lease. All others share closeout's own. */}}
{{- if and (without $loops "neg") (not .Values.dryRun) }}
{{ include "closeout.grant" (dict "root" . "name" "lease" "namespace" .Release.Namespace "rules" (include "closeout.leaseRules" "closeout")) }}
{{- end }}
{{- if .Values.metrics.authorization }}
{{ include "closeout.grant" (dict "root" . "name" "metrics" "rules" (include "closeout.reviewRules" .)) }}
{{- end }}
