{{- define "closeout.cluster-gc.args" -}}
{{- end -}}

{{/* For the whole cluster in any case: an object in another namespace may claim the same name and VPC. */}}
{{- define "closeout.cluster-gc.rules" -}}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [get]
- apiGroups: [infrastructure.cluster.x-k8s.io, controlplane.cluster.x-k8s.io]
  resources: [awsclusters, awsmachines, awsmanagedcontrolplanes]
  verbs: [get, list]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [awsclustercontrolleridentities, awsclusterroleidentities, awsclusterstaticidentities]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [""]
  resources: [nodes]
  verbs: [list]
{{- end -}}

{{- define "closeout.cluster-gc.rbac" -}}
{{ include "closeout.grant" (dict "root" . "name" "cluster-gc" "rules" (include "closeout.cluster-gc.rules" .)) }}
{{- if not .Values.dryRun }}
{{ include "closeout.grantInScope" (dict "root" . "name" "cluster-gc-events" "rules" (include "closeout.eventRules" .)) }}
{{- end }}
{{- with (index .Values.loops "cluster-gc").identitySecrets }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" . "verbs" (list "get") }}
{{ include "closeout.grant" (dict "root" $ "name" "cluster-gc-identities" "namespace" "capa-system" "rules" (list $rule | toYaml)) }}
{{- end }}
{{- end -}}
