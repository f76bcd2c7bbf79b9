export interface GcpOptions {
  project?: string | undefined;
}
