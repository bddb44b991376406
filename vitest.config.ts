import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/models/**', 'test/real-clients/**'],
    globalSetup: ['test/support/setup.ts'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    // Loading the source again for each file would take a third of the run.
    isolate: false,
    restoreMocks: true,
  },
});
