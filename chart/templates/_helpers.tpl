{{- define "closeout.name" -}}
{{- ternary .Release.Name (printf "%s-closeout" .Release.Name) (contains "closeout" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "closeout.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "closeout.name" .) -}}
{{- end -}}

{{- define "closeout.selector" -}}
app.kubernetes.io/name: closeout
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "closeout.labels" -}}
{{ include "closeout.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The loops that are on, with commas. Each defines closeout.NAME.args and closeout.NAME.rbac in _NAME.tpl. */}}
{{- define "closeout.loops" -}}
{{- $on := list -}}
{{- range $name, $loop := .Values.loops }}{{ if $loop.enabled }}{{ $on = append $on $name }}{{ end }}{{ end -}}
{{- if not $on }}{{ fail "No loop is on. Turn one on, as with --set loops.neg.enabled=true." }}{{ end -}}
{{- join "," $on -}}
{{- end -}}

{{/* A role and its binding. Takes root, name, rules (YAML), and a namespace unless it is for the whole cluster. */}}
{{- define "closeout.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $name := printf "%s:%s:%s" .root.Release.Namespace (include "closeout.name" .root) .name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "closeout.labels" .root | nindent 4 }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "closeout.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "closeout.serviceAccount" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{ end -}}

{{/* The same, in each of .Values.namespaces, or for the whole cluster if there are none. */}}
{{- define "closeout.grantInScope" -}}
{{- $grant := . -}}
{{- range (.root.Values.namespaces | default (list "") | uniq) }}
{{ include "closeout.grant" (dict "root" $grant.root "name" $grant.name "rules" $grant.rules "namespace" .) }}
{{- end }}
{{- end -}}

{{/* The rules for one Lease, by its name. RBAC cannot narrow a create by name. */}}
{{- define "closeout.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ . | quote }}]
  verbs: [get, update]
{{- end -}}
