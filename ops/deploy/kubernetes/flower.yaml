# One replica, because Flower keeps what it has seen in memory.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stretto-flower
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stretto-flower}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stretto-flower}
    spec:
      automountServiceAccountToken: false
      # Or each Service would add variables that begin with STRETTO_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: flower
          image: stretto
          args: [flower, --host, 0.0.0.0, --port, "5555"]
          envFrom:
            - configMapRef: {name: stretto}
          env:
            - name: STRETTO_URL
              valueFrom: {secretKeyRef: {name: stretto, key: STRETTO_URL}}
            - name: FLOWER_BASIC_AUTH
              valueFrom: {secretKeyRef: {name: stretto, key: FLOWER_BASIC_AUTH}}
          ports:
            - {name: http, containerPort: 5555}
          readinessProbe:
            httpGet: {path: /healthcheck, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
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
  name: stretto-flower
spec:
  selector: {app.kubernetes.io/name: stretto-flower}
  ports:
    - {name: http, port: 5555, targetPort: http}
