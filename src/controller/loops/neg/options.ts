/** The flags of the neg loop. All but the last three are autoneg's. */
export interface NegOptions {
  projectId?: string | undefined;
  defaultBackendserviceName?: string | undefined;
  enableCustomServiceNames?: boolean | undefined;
  maxRatePerEndpoint?: number | undefined;
  maxConnectionsPerEndpoint?: number | undefined;
  alwaysReconcile?: boolean | undefined;
  deregisterNegsOnAnnotationRemoval?: boolean | undefined;
  useSvcneg?: boolean | undefined;
  maximumErrors?: number | undefined;
  autonegNamespace?: string | undefined;
  computeQps?: number | undefined;
  deleteNegs?: boolean | undefined;
}
