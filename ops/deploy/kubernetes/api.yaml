# It never scales to zero: its /metrics is what wakes the pools.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stretto-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: stretto-api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stretto-api}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      automountServiceAccountToken: false
      # Or each Service would add variables that begin with STRETTO_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: api
          image: stretto
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          envFrom:
            - configMapRef: {name: stretto}
          env:
            - name: STRETTO_URL
              valueFrom: {secretKeyRef: {name: stretto, key: STRETTO_URL}}
            - name: STRETTO_HISTORY_URL
              valueFrom: {secretKeyRef: {name: stretto, key: STRETTO_HISTORY_URL}}
            - name: STRETTO_API_KEY
              valueFrom: {secretKeyRef: {name: stretto, key: STRETTO_API_KEY}}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: stretto-api
spec:
  selector: {app.kubernetes.io/name: stretto-api}
  ports:
    - {name: http, port: 8000, targetPort: http}
