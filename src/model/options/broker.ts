export interface BrokerOptions {
  brokerUrl?: string | undefined;
}
