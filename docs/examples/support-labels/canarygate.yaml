providers:
  main: { baseUrl: "${LABELS_BASE_URL}", apiKey: "${LABELS_API_KEY}" }
models:
  model-a: { provider: main, id: "${LABELS_MODEL_A:-model-a}" }
  model-b: { provider: main, id: "${LABELS_MODEL_B:-model-b}" }
routes:
  labels:
    models: [model-a, model-b]
    job: extraction
    contract:
      schema:
        type: object
        properties:
          label: { enum: [billing, account, bug, shipping, feature, other] }
        required: [label]
        additionalProperties: false
    prompt: { system: prompt.md, user: "{{input}}" }
    fixtures: fixtures.json
canary:
  # Early enough that the run which confirms a failure, an hour later, ends before the job starts at 03:00.
  schedule: "30 1 * * *"
