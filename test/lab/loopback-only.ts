/** The whole environment of whatever the tests start. Nothing of the user's own reaches it. */
export const SEALED_ENV = {
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  // Nothing listens here, so a call that was given no endpoint fails on loopback.
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE: 'http://127.0.0.1:9/compute/v1/',
  CLOUDSDK_AUTH_ACCESS_TOKEN: 'none',
  KUBECONFIG: '/dev/null',
};

for (const name of Object.keys(process.env)) {
  if (/^(AWS_|KUBERNETES_|GOOGLE_|CLOUDSDK_)/.test(name) && name !== 'AWS_CA_BUNDLE') delete process.env[name];
}
Object.assign(process.env, SEALED_ENV);
