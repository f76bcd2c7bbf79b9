export interface GcpOptions {
  project?: string | undefined;
  clusterUid?: string | undefined;
  evenIfServing?: boolean | undefined;
}

export const PROJECT_ID = /^([a-z0-9][-a-z0-9.]*:)?[a-z][-a-z0-9]*$/;
