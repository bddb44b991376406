# Two replicas on a Redis that you provide. docs/teams.md says how to build the image and make the secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: canarygate
data:
  canarygate.yaml: |
    listen: { host: 0.0.0.0, port: 8080 }
    store: { redis: "${REDIS_URL}" }
    auth:
      clients:
        review-bot: { key: "${BOT_KEY}", rpm: 600 }
      admins:
        on-call: "${ADMIN_TOKEN}"
    providers:
      openrouter: { baseUrl: "https://openrouter.ai/api/v1", apiKey: "${OPENROUTER_API_KEY}" }
    models:
      model-a: { provider: openrouter, id: vendor/model-a }
      model-b: { provider: openrouter, id: vendor/model-b }
    routes:
      review: { models: [model-a, model-b] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: canarygate
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: canarygate }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: canarygate }
    spec:
      automountServiceAccountToken: false
      # Above timeouts.total (1h), so that model calls under way can finish. An idle pod exits at once.
      terminationGracePeriodSeconds: 3720
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: canarygate }
      containers:
        - name: canarygate
          image: registry.example.com/canarygate:0.1.0
          args: [serve, --config, /etc/canarygate/canarygate.yaml]
          envFrom:
            - secretRef: { name: canarygate }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          # It does not ask the store, so an outage of Redis restarts nothing.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          # 503 while the store is out of reach. A halted model leaves the pod ready, since it still queues requests.
          readinessProbe:
            httpGet: { path: /state, port: http }
            timeoutSeconds: 5
          lifecycle:
            # SIGTERM closes the port, so the Service is first given time to stop sending requests.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/canarygate, readOnly: true }
      volumes:
        - name: config
          configMap: { name: canarygate }
---
apiVersion: v1
kind: Service
metadata:
  name: canarygate
spec:
  selector: { app.kubernetes.io/name: canarygate }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: canarygate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: canarygate }
