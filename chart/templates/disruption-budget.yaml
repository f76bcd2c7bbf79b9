{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "closeout.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeout.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "closeout.selector" . | nindent 6 }}
{{- end }}
