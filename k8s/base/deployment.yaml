apiVersion: apps/v1
kind: Deployment
metadata:
  name: jetjoin-worker
  labels: &labels
    app.kubernetes.io/name: jetjoin
    app.kubernetes.io/component: worker
spec:
  replicas: 3
  selector:
    matchLabels: *labels
  # A new worker is in the fleet before an old one leaves it, and a join file
  # that is refused stops the rollout with every old worker still running.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 5
  template:
    metadata:
      labels: *labels
    spec:
      # Handing the shards over takes at most 20 s.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # A Service named nats would add NATS_* variables of its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
          # Pods that a rollout is about to remove do not count.
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: worker
          image: jetjoin:dev
          command: [worker, run]
          # Each *.yaml and *.yml in the ConfigMap is a join.
          args: [--config, /etc/jetjoin, --http, ":8080", --spill-dir, /scratch]
          envFrom:
            - configMapRef: {name: jetjoin-env}
            # NATS_USER and NATS_PASSWORD, or NATS_TOKEN.
            - secretRef: {name: jetjoin-login, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # The worker keeps to the memory limit, and puts the state that does not fit in /scratch.
          # "worker check --rate" says how much that is: request it as ephemeral-storage. There is no
          # CPU limit, because a throttled worker renews its leases late and loses its shards.
          resources:
            requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 2Gi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: join, mountPath: /etc/jetjoin, readOnly: true}
            - {name: login-files, mountPath: /etc/jetjoin-login, readOnly: true}
            - {name: scratch, mountPath: /scratch}
      volumes:
        # A cache of what JetStream has, so nothing is lost with the pod.
        - name: scratch
          emptyDir: {}
        - name: join
          configMap: {name: jetjoin-join}
        # What NATS_CREDS, NATS_NKEY, NATS_CERT, NATS_KEY and NATS_CA point to.
        - name: login-files
          secret: {secretName: jetjoin-login-files, optional: true}
