{{- define "closeout.neg.args" -}}
{{- with .Values.loops.neg }}
- --compute-qps={{ .computeQps }}
{{- with .projectId }}
- {{ printf "--project-id=%s" . | quote }}
{{- end }}
{{- with .autonegNamespace }}
- {{ printf "--autoneg-namespace=%s" . | quote }}
{{- end }}
{{- if .deleteNegs }}
- --delete-negs
{{- end }}
{{- end }}
{{- end -}}

{{- define "closeout.neg.rules" -}}
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch{{ if not .Values.dryRun }}, patch{{ end }}]
- apiGroups: [networking.gke.io]
  resources: [servicenetworkendpointgroups]
  verbs: [list, watch]
{{- if not .Values.dryRun }}
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}
{{- end -}}

{{- define "closeout.neg.clusterUidRules" -}}
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
{{- end -}}

{{- define "closeout.neg.rbac" -}}
{{- $lease := "9fe89c94.controller.autoneg.dev" -}}
{{- $neg := .Values.loops.neg -}}
{{ include "closeout.grantInScope" (dict "root" . "name" "neg" "rules" (include "closeout.neg.rules" .)) }}
{{- if $neg.deleteNegs }}
{{ include "closeout.grant" (dict "root" . "name" "neg-cluster-uid" "rules" (include "closeout.neg.clusterUidRules" .)) }}
{{- end }}
{{- if not .Values.dryRun }}
{{- if and (not $neg.autonegNamespace) (ne .Release.Namespace "autoneg-system") }}
{{- if lookup "coordination.k8s.io/v1" "Lease" "autoneg-system" $lease }}
{{- fail "autoneg's Lease is in autoneg-system, and the two must share it. Install there, or set loops.neg.autonegNamespace." }}
{{- end }}
{{- end }}
{{ include "closeout.grant" (dict "root" . "name" "neg-lease" "namespace" ($neg.autonegNamespace | default .Release.Namespace) "rules" (include "closeout.leaseRules" $lease)) }}
{{- end }}
{{- end -}}
