{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "closeout.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge (include "closeout.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "closeout.selector" $ | nindent 6 }}
  endpoints:
    {{- /* Without honorLabels, the pod's namespace would take the place of the stuck object's. */}}
    {{- $usual := dict "port" "metrics" "honorLabels" true "scheme" (ternary "http" "https" (empty $.Values.metrics.tlsSecret)) }}
    - {{ mergeOverwrite $usual .endpoint | toJson }}
{{- end }}
{{- end }}
