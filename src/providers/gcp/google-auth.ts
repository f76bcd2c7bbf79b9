// The library is CommonJS, and the bundler keeps its named exports only for a static import.
export { GoogleAuth, gcpMetadata } from 'google-auth-library';
