export interface GcpOptions {
  project?: string | undefined;
  clusterUid?: string | undefined;
  evenIfServing?: boolean | undefined;
}
