export interface BrokerOptions {
  brokerName?: string | undefined;
  brokerUrl?: string | undefined;
  /** A file's path. */
  brokerCredentials?: string | undefined;
  /** A file's path. */
  brokerCa?: string | undefined;
  brokerInstanceId?: string | undefined;
  brokerServiceId?: string | undefined;
  brokerPlanId?: string | undefined;
  /** In milliseconds. The limit for the API server holds for a broker too. */
  requestTimeout?: number | undefined;
}
