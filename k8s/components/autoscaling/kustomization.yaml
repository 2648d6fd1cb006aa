# Scales the workers on their unread backlog. Needs KEDA, and a Prometheus that
# scrapes them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - scaled-object.yaml

# Otherwise each apply would undo the autoscaler's choice.
patches:
  - target: {kind: Deployment, name: jetjoin-worker}
    patch: |
      - {op: remove, path: /spec/replicas}
