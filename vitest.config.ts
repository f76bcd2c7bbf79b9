import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/lab/global-setup.ts',
    setupFiles: 'test/lab/loopback-only.ts',
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // Each live file has a control plane of its own, and spends much of its time waiting for it.
    maxWorkers: 2,
    maxConcurrency: 4,
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 150 } },
  },
});
