apiVersion: v1
kind: Service
metadata:
  name: {{ include "closeout.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeout.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "closeout.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: metrics
