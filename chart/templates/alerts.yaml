{{- if .Values.metrics.alerts.enabled }}
{{- $job := printf "job=\"%s-metrics\"" (include "closeout.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "closeout.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "closeout.labels" . | fromYaml) .Values.metrics.alerts.labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: closeout
      rules:
        - alert: CloseoutNoLeader
          expr: absent(closeout_leader{ {{- $job -}} } == 1)
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: No replica of closeout is at work.
        - alert: CloseoutPassesFailing
          expr: >-
            sum by (queue) (increase(closeout_reconciles_total{ {{- $job }}, result="error"}[30m])) > 0
            unless sum by (queue) (increase(closeout_reconciles_total{ {{- $job }}, result="success"}[30m])) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: {{ "Every pass of {{ $labels.queue }} fails. Read closeout's log." | quote }}
        {{- if .Values.loops.report.enabled }}
        - alert: CloseoutDeletionStuck
          expr: max by (cause, kind, namespace) (closeout_stuck_objects{ {{- $job -}} }) > 0
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: {{ "The deletion of a {{ $labels.kind }} is stuck ({{ $labels.cause }}). Run closeout scan." | quote }}
        - alert: CloseoutTypesUnseen
          expr: max by (reason) (closeout_unseen_types{ {{- $job }}, reason!="excluded"}) > 0
          for: 1h
          labels: { severity: info }
          annotations:
            summary: {{ "Some types cannot be read ({{ $labels.reason }}), so a stuck deletion may go unreported." | quote }}
        {{- end }}
        {{- if .Values.loops.finish.enabled }}
        - alert: CloseoutFinishCapReached
          expr: max(closeout_finish_cap_reached{ {{- $job -}} }) > 0
          labels: { severity: warning }
          annotations:
            summary: The finish loop has reached its cap on deletions in an hour, and has stopped.
        {{- end }}
        {{- if (index .Values.loops "cluster-gc").enabled }}
        - alert: CloseoutClusterBlocked
          expr: max(closeout_cluster_gc_blocked{ {{- $job -}} }) > 0
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: A cluster in deletion cannot be swept. Read the Events on its AWSCluster or AWSManagedControlPlane.
        {{- end }}
{{- end }}
