import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/real-clients/*.test.ts', 'test/apis/sdks.test.ts', 'test/clients/{sdks,anthropic-sdk}.test.ts'],
    globalSetup: ['test/support/setup.ts'],
    reporters: ['verbose'],
    testTimeout: 180_000,
    // A file's first hook installs its client.
    hookTimeout: 900_000,
    fileParallelism: false,
  },
});
