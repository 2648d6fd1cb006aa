apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
  labels: &labels
    app.kubernetes.io/name: nats
spec:
  replicas: 3
  serviceName: nats-peers
  # No server is healthy until a majority has elected a leader.
  podManagementPolicy: Parallel
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: nats
          image: nats:2.15.3-alpine
          command: [nats-server]
          args: [--config, /etc/nats/nats.conf]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            # The server does not read its container's limit.
            - {name: GOMEMLIMIT, value: 900MiB}
          envFrom:
            - secretRef: {name: jetjoin-login}
          ports:
            - {name: client, containerPort: 4222}
            - {name: cluster, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          # Only this probe waits for the streams to catch up, which holds back a
          # rollout. The others must not fail on all servers in an election.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: nats}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  selector:
    app.kubernetes.io/name: nats
  ports:
    - {name: client, port: 4222, targetPort: client}
---
apiVersion: v1
kind: Service
metadata:
  name: nats-peers
spec:
  clusterIP: None
  # The servers must find each other before any of them can be ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: nats
  ports:
    - {name: cluster, port: 6222, targetPort: cluster}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: nats
