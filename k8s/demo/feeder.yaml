# About a quarter of an hour of people, 2% of whom never get an age.
apiVersion: batch/v1
kind: Job
metadata:
  name: jetjoin-feeder
  labels: &labels
    app.kubernetes.io/name: jetjoin
    app.kubernetes.io/component: feeder
spec:
  # It fails until NATS is up and the workers have created the join.
  backoffLimit: 20
  # Once it is gone, applying the overlay again feeds again.
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels: *labels
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: feeder
          image: jetjoin:dev
          # It uses its built-in join file and creates nothing. A Job cannot be
          # changed, so mounting join.yaml would make an edit of that fail to apply.
          command: [feeder, demo]
          args: [--no-create, --count=100000, --rate=200, --drop=0.02, --skew=2s]
          envFrom:
            - configMapRef: {name: jetjoin-env}
            - secretRef: {name: jetjoin-login}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
