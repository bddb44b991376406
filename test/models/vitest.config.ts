import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/models/*.test.ts'],
    globalSetup: ['test/models/install.ts', 'test/support/setup.ts'],
    reporters: ['verbose'],
    testTimeout: 900_000,
    fileParallelism: false,
  },
});
